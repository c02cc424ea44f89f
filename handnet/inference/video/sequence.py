"""Detecting in a video's frames, for Python and the command line alike."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from handnet.errors import HandnetError
from handnet.images import ImageLike, load_image
from handnet.inference.hands import Hands
from handnet.inference.video.frames import Frame
from handnet.inference.video.inputs import Input, list_inputs
from handnet.inference.video.live import freshest
from handnet.inference.video.reading import Animation, Video
from handnet.inference.video.tracking import Tracker

if TYPE_CHECKING:
    from handnet.inference.detector import HandDetector

AHEAD = 2  # frames that are decoded while another is detected in

Picture = tuple[Frame, Image.Image]


@dataclass(frozen=True)
class Selection:
    """Every Nth frame, from `start` and before `end`, in seconds."""

    every: int = 1
    start: float = 0.0
    end: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.every, int) and self.every >= 1):
            raise HandnetError(f"`every` is a whole number from 1, not {self.every}")
        if not 0 <= self.start < (math.inf if self.end is None else self.end):
            raise HandnetError("`start` is in seconds from 0, and `end` must come after it")

    def of(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        early = takewhile(lambda frame: self.end is None or float(frame.time) < self.end, frames)
        chosen = (frame for frame in early if not self.start or float(frame.time) >= self.start)
        return (frame for place, frame in enumerate(chosen) if place % self.every == 0)


def open_video(given: Input) -> Video | Animation:
    return Animation(given) if given.is_animation else Video(given)


def pictures_of(
    video: Video | Animation, selection: Selection, stop: threading.Event
) -> Generator[Picture, None, None]:
    """Decoded in a thread. A live source gives its newest frame each time."""
    frames = selection.of(video.frames())
    if video.is_live:
        yield from ((frame, frame.upright()) for frame in freshest(frames, stop))
        return
    pictures = ((frame, frame.upright()) for frame in frames)
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, pictures, None) for _ in range(AHEAD))
        while picture := pending.popleft().result():
            pending.append(pool.submit(next, pictures, None))
            yield picture


def frame_detector(
    detector: "HandDetector", threshold: float | None, track: bool
) -> Callable[[Frame, Image.Image], Hands]:
    """For the frames of one video, in order."""
    threshold = detector.threshold if threshold is None else threshold
    tracker = Tracker(threshold, detector.attributes)

    def detect(frame: Frame, image: Image.Image) -> Hands:
        found, time = Hands(**vars(detector.find(image)[0])), float(frame.time)
        hands = tracker(found, time, image.size) if track else found.above(threshold)
        return replace(hands, frame=frame.number, time=time)

    return detect


def hands_in(
    video: str | Path | Iterable[ImageLike],
    detect: Callable[[Frame, Image.Image], Hands],
    selection: Selection,
    rate: float,
    bgr: bool,
    images: bool,
) -> Iterator[Hands]:
    stop = threading.Event()
    if isinstance(video, str | Path):
        if Path(video).is_dir():
            raise HandnetError(f"{video} is a folder; give its frames as a list, in their order")
        (given,), _ = list_inputs([str(video)], None)
        pictures = pictures_of(open_video(given), selection, stop)
    else:
        if not 0 < rate < math.inf:
            raise HandnetError(f"`rate` is in frames a second, not {rate}")
        frames = (
            Frame(number, number / Fraction(rate), partial(load_image, each, bgr))
            for number, each in enumerate(video)
        )
        pictures = ((frame, frame.upright()) for frame in selection.of(frames))
    try:
        for frame, image in pictures:
            yield replace(detect(frame, image), image=image if images else None)
    finally:
        stop.set()

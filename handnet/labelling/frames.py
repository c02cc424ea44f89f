"""Choosing the pictures and video frames that are worth a label."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from handnet.images import THUMBNAIL_SIDE, load_image
from handnet.inference.video.frames import Frame
from handnet.inference.video.inputs import Input
from handnet.inference.video.sequence import open_video

CHANGE = 20  # grey levels in some cell of a thumbnail: above noise, and below a moved hand
REMEMBERED = 1024


class Picture(NamedTuple):
    file: Path
    digest: str  # of that file
    image: Image.Image
    frame: int | None = None
    adjacent: tuple[Frame, ...] = ()
    position: float = 0.0  # in its video, from 0 to 1

    @property
    def origin(self) -> str:
        """The same wherever its file is moved."""
        return self.digest if self.frame is None else f"{self.digest}:{self.frame}"


class Variety:
    """Tells a new sight from a near-duplicate of a recent one."""

    def __init__(self) -> None:
        self._seen: deque[np.ndarray] = deque(maxlen=REMEMBERED)

    def admits(self, image: Image.Image) -> bool:
        small = image.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR, reducing_gap=4)
        own = np.asarray(small.convert("L"), np.int16).ravel()
        if self._seen and abs(np.array(self._seen) - own).max(axis=1).min() <= CHANGE:
            return False
        self._seen.append(own)
        return True


def pictures_in(given: Input, digest: str, interval: float) -> Iterator[Picture]:
    """A picture itself, or a video's frames that are `interval` seconds apart."""
    file = Path(given.source)
    if not given.is_video:
        yield Picture(file, digest, load_image(file))
        return
    before, frame, due = None, None, 0.0
    video = open_video(given)
    for after in chain(video.frames(), [None]):
        if frame and frame.time >= due:
            adjacent = tuple(each for each in (before, after) if each)
            position = min(1.0, float(frame.time) / video.seconds) if video.seconds else 0.0
            yield Picture(file, digest, frame.upright(), frame.number, adjacent, position)
            due = float(frame.time) + interval - 1e-6
        before, frame = frame, after

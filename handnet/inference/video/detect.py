"""Running a detector over inputs, one picture at a time."""

import json
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from PIL import Image

from handnet.errors import HandnetError, one_line
from handnet.images import load_image, open_image
from handnet.inference.detector import HandDetector
from handnet.inference.hands import Hands
from handnet.inference.video.inputs import Input
from handnet.inference.video.sequence import Selection, frame_detector, open_video, pictures_of
from handnet.inference.video.writing import Records, VideoCopy, growing, json_list, save_image
from handnet.utils.outputs import Outputs
from handnet.utils.progress import progress_bar

CROP_MARGIN = 0.1


class Options(NamedTuple):
    threshold: float | None
    track: bool
    selection: Selection
    copies: Outputs | None
    crops: Outputs | None
    upright: bool = False


def detect_all(
    detector: HandDetector,
    inputs: list[Input],
    options: Options,
    json_file: tuple[Path, Outputs] | None,
) -> int:
    """Returns the exit status. An input that fails is reported, and the rest are done."""
    failures = 0
    with ExitStack() as stack:
        stop = stack.enter_context(_stop_on_signals())
        draft = json_file and stack.enter_context(growing(*json_file))
        save = stack.enter_context(json_list(draft.path)) if draft else None
        show = stack.enter_context(progress_bar("Detecting", len(inputs)))
        run = _Run(detector, options, save, stop)
        for done, given in enumerate(inputs):
            try:
                for share in run.video(given) if given.is_video else run.image(given):
                    show(done + share)
            except BrokenPipeError:  # whoever read the lines has had enough
                stop.set()
            except (HandnetError, OSError, av.FFmpegError) as error:
                failures += 1
                print(f"error: {one_line(error)}", file=sys.stderr)
            if stop.is_set():
                break
        is_interrupted = stop.is_set() and not (run.is_live and given is inputs[-1])
        if draft:
            draft.has_content, draft.is_complete = (
                run.pictures > 0,
                not (failures or is_interrupted),
            )
    print(f"Found {run.hands:,} hands in {run.pictures:,} images or frames.", file=sys.stderr)
    if is_interrupted:
        raise KeyboardInterrupt
    return int(failures > 0)


@dataclass
class _Run:
    """`image` and `video` yield the fraction of their input that is done."""

    detector: HandDetector
    options: Options
    save: Callable[[Records], None] | None
    stop: threading.Event
    is_live: bool = False
    pictures: int = 0
    hands: int = 0

    def image(self, given: Input) -> Iterator[float]:
        if Path(given.source).is_dir():
            raise HandnetError(f"there is no image or video in {given.name}")
        with open_image(given.source) as stored:
            self.is_live, image = False, load_image(stored)
            if stored.format == "TIFF" and (pages := getattr(stored, "n_frames", 1)) > 1:
                print(f"warning: read the first of {pages} pages in {given.name}", file=sys.stderr)
        hands = self.detector(image, self.options.threshold)
        self._report(hands, image, given)
        if given.copy and self.options.copies:
            with self.options.copies.writing(given.copy, given.source) as draft:
                save_image(hands.draw(image), draft)
        yield 1

    def video(self, given: Input) -> Iterator[float]:
        video, options = open_video(given), self.options
        self.is_live, failure = video.is_live, None
        detect = frame_detector(self.detector, options.threshold, options.track)
        with ExitStack() as stack:
            pictures = stack.enter_context(
                closing(pictures_of(video, options.selection, self.stop))
            )
            draft = copy = None
            if given.copy and options.copies:
                draft = stack.enter_context(growing(given.copy, options.copies, given.source))
                copy = VideoCopy(draft.path, video.rate / options.selection.every, video.time_base)
                stack.callback(copy.close)
            try:
                for frame, image in pictures:
                    self._report(hands := detect(frame, image), image, given)
                    if draft and copy:
                        copy.add(hands.draw(image), frame.time - Fraction(options.selection.start))
                        draft.has_content = True
                    yield min(1, frame.number / video.rate / video.seconds) if video.seconds else 0
                    if self.stop.is_set():
                        break
            except (HandnetError, BrokenPipeError) as error:  # the frames so far are still good
                failure = error
            if draft:
                draft.is_complete = not failure and (video.is_live or not self.stop.is_set())
        if failure:
            raise failure
        if video.damaged and not video.is_live:
            print(f"warning: damaged packets in {given.name}: {video.damaged}", file=sys.stderr)

    def _report(self, hands: Hands, image: Image.Image, given: Input) -> None:
        place: dict[str, Any] = {"file_name": given.name}
        place |= {} if hands.frame is None else {"frame": hands.frame, "time": hands.time}
        self.pictures, self.hands = self.pictures + 1, self.hands + len(hands)
        if self.save:
            self.save([place | record for record in hands.to_records()])
        if self.is_live or not self.save:
            print(json.dumps(place | {"hands": hands.to_records()}), flush=True)
        if given.crops and (outputs := self.options.crops):
            prefix = "" if hands.frame is None else f"{hands.frame:06}-"
            for index, crop in enumerate(
                hands.crop(image, CROP_MARGIN, upright=self.options.upright)
            ):
                path = given.crops / f"{prefix}{hands[index].track_id or index + 1}.jpg"
                outputs.claim(path, given.source)
                with outputs.writing(path, given.source) as draft:
                    save_image(crop, draft)


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """An exception could strike in the middle of a write, so a signal only asks to stop."""
    stop = threading.Event()
    before = {n: signal.signal(n, lambda *_: stop.set()) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

"""Reading videos, streams, cameras and animated pictures."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from PIL import ImageSequence

from handnet.errors import HandnetError
from handnet.images import load_image, open_image
from handnet.inference.video.frames import Display, Frame
from handnet.inference.video.inputs import CAMERA, Input

SILENCE_SECONDS = 10.0  # after which a stream counts as lost
MISSING_SECONDS = 1.0  # of a file's stated length, after which it counts as cut off
LATEST_START = 1.0  # a broadcast's clock starts anywhere, so it is counted from the first frame
USUAL_RATE = Fraction(25)  # for a stream that states none
USUAL_MILLISECONDS = 100  # for a frame of an animation that states none, as in browsers
MAX_DEMUX_ERRORS = 100  # in a row


class Video:
    def __init__(self, given: Input) -> None:
        self.name = given.name
        with _reading(self.name):
            self._container = _open(given.source)
        if not self._container.streams.video:
            self._container.close()
            raise HandnetError(f"cannot read {self.name} as a video: it has no pictures")
        self._stream = self._container.streams.video[0]
        self.seconds = (self._container.duration or 0) / av.time_base
        self.is_live = isinstance(given.source, str) and self.seconds <= 0
        self.rate = _fraction(self._stream.guessed_rate) or USUAL_RATE
        self.time_base = _fraction(self._stream.time_base) or 1 / self.rate
        self.damaged = 0  # packets that were passed over
        self._display = Display(_fraction(self._stream.sample_aspect_ratio) or Fraction(1))

    def frames(self) -> Iterator[Frame]:
        """Once, closing the video at the end."""
        number, reached, origin = 0, 0.0, Fraction(0)
        with _reading(self.name), self._container:
            for packet in self._packets():
                if packet.pts is not None:  # the sound may go on after the pictures
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end))
                if packet.stream is not self._stream:
                    continue
                try:
                    decoded = self._stream.decode(packet)
                except av.FFmpegError:  # a stream may also be joined between key frames
                    self.damaged, number = self.damaged + 1, number + bool(number)
                    continue
                for stored in decoded:
                    time = number / self.rate if stored.pts is None else stored.pts * self.time_base
                    if number == 0 and time > LATEST_START:
                        origin = time
                    yield Frame(number, time - origin, partial(self._display.show, stored))
                    number += 1
        if not number or 0 < reached < self.seconds - MISSING_SECONDS:
            raise HandnetError(f"{self.name} is cut off after {number} frames")

    def _packets(self) -> Iterator[av.Packet]:
        errors = 0
        while True:
            try:
                for packet in self._container.demux():
                    errors = 0
                    yield packet
                return
            except av.InvalidDataError:
                self.damaged += not errors
                if (errors := errors + 1) > MAX_DEMUX_ERRORS:
                    raise


class Animation:
    """An animated GIF, PNG, WebP or AVIF, with all that `detect` asks of a `Video`."""

    is_live, damaged, seconds = False, 0, 0.0
    rate, time_base = Fraction(1000, USUAL_MILLISECONDS), Fraction(1, 1000)

    def __init__(self, given: Input) -> None:
        self._path = Path(given.source)

    def frames(self) -> Iterator[Frame]:
        milliseconds = 0
        with open_image(self._path) as image:
            for number, stored in enumerate(ImageSequence.Iterator(image)):
                yield Frame(number, milliseconds * self.time_base, load_image(stored).copy)
                milliseconds += round(stored.info.get("duration") or USUAL_MILLISECONDS)


def _fraction(value: av.AVRational | None) -> Fraction | None:
    return Fraction(value.numerator, value.denominator) if value else None


def _open(source: Path | str) -> InputContainer:
    if isinstance(source, Path):  # FFmpeg would take a name like `rtp:1.mp4` for an address
        return av.open(str(source.absolute()))
    if camera := CAMERA.fullmatch(source):
        if sys.platform == "darwin":
            return av.open(camera[1], format="avfoundation", options={"framerate": "30"})
        return av.open(f"/dev/video{camera[1]}", format="v4l2")
    return av.open(source, timeout=SILENCE_SECONDS)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except av.error.ExitError:
        raise HandnetError(f"{name} sent nothing for {SILENCE_SECONDS:g} seconds") from None
    except av.FFmpegError as error:  # its own text has the address, password included
        raise HandnetError(f"cannot read {name} as a video: {error.strerror}") from None

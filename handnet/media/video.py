"""Reading videos, streams and cameras."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from PIL import Image

from handnet.errors import HandnetError
from handnet.media.inputs import CAMERA, Input

SILENCE_SECONDS = 10.0  # after which a stream counts as lost
MISSING_SECONDS = 1.0  # of a file's stated length, after which it counts as cut off
LATEST_START = 1.0  # a broadcast's clock starts anywhere, so it is counted from the first frame
USUAL_RATE = Fraction(25)  # for a stream that states none


class Frame(NamedTuple):
    number: int  # from 0
    time: Fraction  # in seconds, on the video's own clock
    stored: av.VideoFrame

    def upright(self) -> Image.Image:
        """As a player shows it. Phones store portrait video on its side."""
        return self.stored.to_image().rotate(self.stored.rotation, expand=True)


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
        self.rate = self._stream.guessed_rate or USUAL_RATE
        self.time_base = self._stream.time_base or 1 / self.rate
        self.pixel_shape = self._stream.sample_aspect_ratio or Fraction(1)

    def frames(self) -> Iterator[Frame]:
        """Once, closing the video at the end."""
        number, reached, origin = 0, 0.0, Fraction(0)
        with _reading(self.name), self._container:
            for packet in self._container.demux():
                if packet.pts is not None:  # the sound may go on after the pictures
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end))
                if packet.stream is not self._stream:
                    continue
                for stored in self._decode(packet):
                    time = number / self.rate if stored.pts is None else stored.pts * self.time_base
                    if number == 0 and time > LATEST_START:
                        origin = time
                    yield Frame(number, time - origin, stored)
                    number += 1
        if not number or 0 < reached < self.seconds - MISSING_SECONDS:
            raise HandnetError(f"{self.name} is cut off after {number} frames")

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.InvalidDataError:
            if self.is_live:  # joined between key frames, or a packet was lost
                return []
            raise


def _open(source: Path | str) -> InputContainer:
    if isinstance(source, Path):  # FFmpeg would take a name like `rtp:1.mp4` for an address
        return av.open(str(source.absolute()), metadata_errors="replace")
    if camera := CAMERA.fullmatch(source):
        if sys.platform == "darwin":
            return av.open(camera[1], format="avfoundation", options={"framerate": "30"})
        return av.open(f"/dev/video{camera[1]}", format="v4l2")
    return av.open(source, timeout=SILENCE_SECONDS, metadata_errors="replace")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except av.error.ExitError:
        raise HandnetError(f"{name} sent nothing for {SILENCE_SECONDS:g} seconds") from None
    except av.FFmpegError as error:  # its own text has the address, password included
        raise HandnetError(f"cannot read {name} as a video: {error.strerror}") from None

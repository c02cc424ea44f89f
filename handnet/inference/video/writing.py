"""Files that are written piece by piece, and are whole whenever they are closed."""

import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import Colorspace
from PIL import Image

from handnet.utils.files import replacing, unused_path
from handnet.utils.outputs import Outputs, holds_something

Records = list[dict[str, Any]]


@contextmanager
def json_list(path: Path) -> Iterator[Callable[[Records], None]]:
    """Yields a function that adds to the list."""
    separator = "\n"

    def add(records: Records) -> None:
        nonlocal separator
        for record in records:
            file.write(separator + json.dumps(record))
            separator = ",\n"

    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        try:
            yield add
        finally:
            file.write("\n]\n")


def save_image(image: Image.Image, path: Path) -> None:
    image.info.clear()  # a grey or CMYK original's colour profile would be wrong for it
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif")
    image.save(path, None, **({"quality": 92} if is_lossy else {}))


class VideoCopy:
    """H.264 without sound, in which each frame keeps its time. It is encoded in a thread."""

    def __init__(self, path: Path, rate: Fraction, time_base: Fraction) -> None:
        self.path, self.rate, self.time_base = path, rate, time_base
        self._stream: av.VideoStream | None = None
        self._last_tick: int | None = None
        self._encoder = ThreadPoolExecutor(1)
        self._encoded = self._encoder.submit(lambda: None)

    def add(self, image: Image.Image, time: Fraction) -> None:
        """It raises what the frame before did."""
        self._encoded.result()
        self._encoded = self._encoder.submit(self._encode, image, time)

    def _encode(self, image: Image.Image, time: Fraction) -> None:
        width, height = (side + side % 2 for side in image.size)  # even, as 4:2:0 needs
        even = image.crop((0, 0, width, height))
        stream = self._stream = self._stream or self._start(even.size)
        stored, tick = av.VideoFrame.from_image(even), round(time / self.time_base)
        self._last_tick = tick if self._last_tick is None else max(tick, self._last_tick + 1)
        stored.pts, stored.time_base = self._last_tick, self.time_base
        self._container.mux(stream.encode(stored))

    def close(self) -> None:
        self._encoder.shutdown()
        self._encoded.result()
        if self._stream:
            self._container.mux(self._stream.encode())
            self._container.close()

    def _start(self, size: tuple[int, int]) -> av.VideoStream:
        self._container = av.open(str(self.path.absolute()), "w")
        stream = self._container.add_stream("h264", self.rate, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height = size
        stream.time_base = codec.time_base = self.time_base
        codec.colorspace = Colorspace.ITU601  # what RGB is converted with; players would guess
        return stream


@dataclass
class Draft:
    path: Path
    has_content: bool = False
    is_complete: bool = False


@contextmanager
def growing(path: Path, outputs: Outputs, part: str | Path = "") -> Iterator[Draft]:
    """An output that is worth having even if incomplete, though not in place of an old one."""
    with replacing(path) as scratch:
        yield (draft := Draft(scratch))
        if scratch == path:  # a pipe
            return
        if not (draft.is_complete or draft.has_content):
            scratch.unlink(missing_ok=True)
            return
        if not draft.is_complete and holds_something(path):
            scratch.replace(partial := unused_path(path.resolve(), "partial"))
            print(f"{path} stays as it was; what was done is in {partial.name}.", file=sys.stderr)
            return
    outputs.record(path, part)

"""Files that are written piece by piece, and are whole whenever they are closed."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import Colorspace
from PIL import Image

from handnet.media.video import Frame, Video

Records = list[dict[str, Any]]


@contextmanager
def json_list(path: Path) -> Iterator[Callable[[Records], None]]:
    """Yields a function that adds to the list."""
    path.parent.mkdir(parents=True, exist_ok=True)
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
    path.parent.mkdir(parents=True, exist_ok=True)
    image.info.clear()  # a grey or CMYK original's colour profile would be wrong for it
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg", ".jfif", ".webp", ".avif")
    image.save(path, None, **({"quality": 92} if is_lossy else {}))


class VideoCopy:
    """Upright H.264 without sound, in which each frame keeps its time."""

    def __init__(self, video: Video, path: Path) -> None:
        self.video, self.path = video, path
        self._stream: av.VideoStream | None = None
        self._last_tick: int | None = None

    def add(self, image: Image.Image, frame: Frame) -> None:
        width, height = (side + side % 2 for side in image.size)  # even, as 4:2:0 needs
        even = image.crop((0, 0, width, height))
        stream = self._stream = self._stream or self._start(even.size, frame)
        stored, tick = av.VideoFrame.from_image(even), round(frame.time / self.video.time_base)
        self._last_tick = tick if self._last_tick is None else max(tick, self._last_tick + 1)
        stored.pts, stored.time_base = self._last_tick, self.video.time_base
        self._container.mux(stream.encode(stored))

    def close(self) -> None:
        if self._stream:
            self._container.mux(self._stream.encode())
            self._container.close()

    def _start(self, size: tuple[int, int], first: Frame) -> av.VideoStream:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(self.path.absolute()), "w")
        stream = self._container.add_stream("h264", self.video.rate, {"preset": "veryfast"})
        stream.width, stream.height = size
        codec, shape = stream.codec_context, Fraction(self.video.pixel_shape)
        stream.time_base = codec.time_base = self.video.time_base
        codec.sample_aspect_ratio = 1 / shape if first.stored.rotation % 180 else shape
        codec.colorspace = Colorspace.ITU601  # what RGB is converted with; players would guess
        return stream

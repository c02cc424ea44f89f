"""What a reader makes of label files: entries as they are written, and the problems in them."""

import json
import math
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from handnet.errors import HandnetError
from handnet.structures import Point


@dataclass(slots=True)
class RawAnnotation:
    """One labelled thing."""

    where: str  # its file and line
    points: tuple[Point, ...]  # two opposite corners of its box, or the four of a rotated one
    label: str = "hand"
    ignored: bool = False
    is_relative: bool = False  # in fractions of the image's sides, not in pixels
    attributes: dict[str, str] | None = None
    category_id: str | None = None  # COCO's, which a detections file may use
    has_heading: bool = False  # the first two of its four points are the wrist's

    def __post_init__(self) -> None:
        self.label = sys.intern(unicodedata.normalize("NFC", " ".join(self.label.split())))


@dataclass(slots=True)
class Entry:
    """One labelled image. With no annotations, it is labelled as having nothing in it."""

    where: str
    image: Path
    split: str | None
    annotations: list[RawAnnotation] = field(default_factory=list)
    size: tuple[float, float] | None = None  # that the labeller saw
    video: str | None = None
    name: str | None = None  # in its split, if not its path in the source
    image_id: str | None = None  # COCO's, which a detections file may use


class Problems:
    """All that is wrong with a source, so that it can be mended in one go."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.images: set[Path] = set()  # whose pixels or labels are not whole

    def add(self, where: str, message: str, image: Path | None = None) -> None:
        self.lines.append(f"{where}: {message}")
        if image:
            self.images.add(image)

    @contextmanager
    def noted(self, where: str, image: Path | None = None) -> Iterator[None]:
        """Note a failure in the block, and go on after it."""
        try:
            yield
        except (HandnetError, OSError) as error:
            self.add(where, str(error), image)


def read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))  # UTF-8, -16 or -32, by its BOM
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise HandnetError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def number(text: object, name: str = "a coordinate") -> float:
    try:
        if math.isfinite(value := float(unicodedata.normalize("NFKC", str(text)))):
            return value
    except ValueError:
        pass
    raise HandnetError(f"{name} must be a number, not {text!r}")


def box_points(x: float, y: float, width: float, height: float) -> tuple[Point, Point]:
    return (x, y), (x + width, y + height)


def centred_points(x: float, y: float, width: float, height: float) -> tuple[Point, Point]:
    return (x - width / 2, y - height / 2), (x + width / 2, y + height / 2)


def outline_points(coordinates: Sequence[float]) -> tuple[Point, Point]:
    """The box around x, y, x, y and so on."""
    xs, ys = coordinates[::2], coordinates[1::2]
    return (min(xs), min(ys)), (max(xs), max(ys))


def rotated_points(
    ends: tuple[Point, Point], degrees: float, pivot: Point | None = None
) -> tuple[Point, ...]:
    """The corners of a box that is turned clockwise, about its centre or a pivot. In pixels."""
    if degrees % 360 == 0:
        return ends
    (left, top), (right, bottom) = ends
    x0, y0 = pivot or ((left + right) / 2, (top + bottom) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = (left, top), (right, top), (right, bottom), (left, bottom)
    turned = (
        (x0 + (x - x0) * cos - (y - y0) * sin, y0 + (x - x0) * sin + (y - y0) * cos)
        for x, y in corners
    )
    return tuple((round(x, 6), round(y, 6)) for x, y in turned)


def ellipse_points(x: float, y: float, rx: float, ry: float, degrees: float) -> tuple[Point, Point]:
    """The box around an ellipse that is turned about its centre."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    width, height = 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos)
    return centred_points(x, y, width, height)


def is_true(text: object) -> bool:
    return str(text).strip().lower() in ("1", "1.0", "true", "yes")

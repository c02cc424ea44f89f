"""Putting annotations onto the upright image, whichever frame and unit they were written in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from handnet.data.formats.annotations import Entry, RawAnnotation
from handnet.errors import HandnetError
from handnet.images import ImageShape
from handnet.structures import Box, Point

Frame = Literal["upright", "stored"]  # as a viewer shows the image, or without its EXIF rotation

MAX_FRACTION = (
    2.0  # of a side. A box may cross the edge, but one that goes further is in another unit
)
# For each EXIF orientation, what turns stored points upright: swap the axes, then mirror x and y.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass(frozen=True)
class Placed:
    box: Box  # inside the image
    corners: tuple[Point, ...] | None


def evident_frame(entry: Entry, image: ImageShape) -> Frame | None:
    """None if the labels fit both, as after a half turn or in a square image."""
    sizes: dict[Frame, tuple[int, int]] = {"upright": image.size, "stored": image.stored_size}
    if entry.size:
        fitting = [frame for frame, size in sizes.items() if size == entry.size]
        if not fitting:
            raise HandnetError(
                "the labels are for an image of {:g}×{:g}, but it is {}×{}".format(
                    *entry.size, *image.size
                )
            )
    elif image.size == image.stored_size:
        return None
    else:
        points = [point for raw in entry.annotations if not raw.is_relative for point in raw.points]
        reach = np.max(points, axis=0) if points else 0
        fitting = [frame for frame, size in sizes.items() if np.all(reach <= np.add(size, 1))]
    return fitting[0] if len(fitting) == 1 else None


def usual_frame(evidence: Iterable[Frame | None]) -> Frame | None:
    """That of the dataset's labelling tool. Most show images upright. None if it used both."""
    frames = set(filter(None, evidence)) or {"upright"}
    return frames.pop() if len(frames) == 1 else None


def place(raw: RawAnnotation, image: ImageShape, frame: Frame) -> Placed | None:
    """None for an empty box."""
    # Plain floats: for two points, NumPy takes ten times as long.
    xs, ys = ([*map(float, values)] for values in zip(*raw.points, strict=True))
    if min(xs) == max(xs) or min(ys) == max(ys):
        return None
    (width, height), reach = image.size, max(map(abs, xs + ys))
    if raw.is_relative:
        if reach > MAX_FRACTION:
            raise HandnetError("the numbers look like pixels, but must be fractions from 0 to 1")
        across, down = image.stored_size if frame == "stored" else image.size
        xs, ys = [x * across for x in xs], [y * down for y in ys]
    elif reach < MAX_FRACTION:
        raise HandnetError("the numbers look like fractions of the image, but must be pixels")
    elif reach > MAX_FRACTION * max(image.size):
        raise HandnetError("the box reaches far beyond the {}×{} image".format(*image.size))
    if frame == "stored":
        swaps, mirrors_x, mirrors_y = TURNS[image.orientation]
        xs, ys = (ys, xs) if swaps else (xs, ys)
        xs = [width - x for x in xs] if mirrors_x else xs
        ys = [height - y for y in ys] if mirrors_y else ys
    left, right = (min(max(0.0, x), float(width)) for x in (min(xs), max(xs)))
    top, bottom = (min(max(0.0, y), float(height)) for y in (min(ys), max(ys)))
    if left == right or top == bottom:
        raise HandnetError("the box lies outside the {}×{} image".format(*image.size))
    corners = tuple(zip(xs, ys, strict=True)) if len(xs) == 4 else None
    return Placed((left, top, right, bottom), corners)

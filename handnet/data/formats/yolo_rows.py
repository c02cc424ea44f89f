"""What the numbers after a YOLO row's class mean, which the format leaves to their count."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from handnet.data.formats.annotations import centred_points, outline_points
from handnet.errors import HandnetError
from handnet.structures import Point, box_ious, enclosing_box

Row = list[float]
MIN_KEYPOINTS, MIN_KEYPOINT_IOU = 3, 0.3
SLACK = 0.02  # by which a box may cross the edge and still seem inside


@dataclass(frozen=True)
class Layout:
    """A predictor ends a row with a confidence, and a logger with an id as well or instead."""

    has_keypoints: bool
    has_confidences: bool  # after polygons and corners
    has_track_ids: bool

    @classmethod
    def of(cls, rows: list[Row], has_keypoints: bool) -> Self:
        """From all of a dataset's rows, since one alone can be read in several ways."""
        long = [row for row in rows if len(row) > 5]
        if not has_keypoints and len({len(row) for row in long}) == 1:  # polygons' lengths vary
            sample = long[:: len(long) // 200 + 1]
            has_keypoints = 2 * sum(map(_has_keypoints, sample)) > len(sample)
        ids = [row[-1] for row in long]
        has_ids = all(n.is_integer() and n >= 1 for n in ids) and all(row[-2] <= 1 for row in long)
        has_ids &= any(n > 1 for n in ids) or all(len(row) == 6 for row in long)
        return cls(has_keypoints, all((len(row) - has_ids) % 2 for row in long), has_ids)

    def points(self, row: Row) -> tuple[Point, ...]:
        """Of a row that is not just a box's four numbers."""
        if len(row) == 5:
            _check_fifth(row)
        if len(row) == 5 or (len(row) > 5 and (self.has_keypoints or _has_flags(row))):
            return centred_points(*row[:4])
        shape = row[: len(row) - self.has_confidences - self.has_track_ids] if len(row) > 5 else row
        if len(shape) == 4:
            return centred_points(*shape)
        if len(shape) == 8:
            return tuple(zip(shape[::2], shape[1::2], strict=True))
        if len(shape) >= 6 and len(shape) % 2 == 0:
            return outline_points(shape)
        raise HandnetError(
            f"{len(row)} numbers follow the class; a box has 4, and a polygon 2 for each point"
        )


def _check_fifth(row: Row) -> None:
    if row[4] < 0 or (row[4] > 1 and not row[4].is_integer()):
        raise HandnetError(
            f"the last number, {row[4]:g}, is neither a confidence nor a track id. "
            "For a rotated box, give its four corners in place of an angle"
        )
    if not _is_inside(row[:4]) and _is_inside(row[1:]):
        raise HandnetError("the confidence seems to stand before the box; it must come last")


def _is_inside(box: Row) -> bool:
    return all(-SLACK <= value <= 1 + SLACK for point in centred_points(*box) for value in point)


def _has_flags(row: Row) -> bool:
    flags = row[6::3]  # of visibility
    return len(row) % 3 == 1 and len(flags) >= MIN_KEYPOINTS and set(flags) <= {0, 1, 2}


def _has_keypoints(row: Row) -> bool:
    """Whether the first four numbers are a box that the points after them fill."""
    box = np.ravel(centred_points(*row[:4]))
    for stride in (2, 3):  # x and y, and perhaps a visibility
        count = (len(row) - 6) // stride  # the last two may be a confidence and an id
        points = np.reshape(row[4 : 4 + count * stride], (count, stride))[:, :2]
        points = points[points.any(axis=1)]  # those that are not labelled lie at 0, 0
        if len(points) >= MIN_KEYPOINTS:
            extent = enclosing_box(points)
            is_centred = (abs(points.mean(axis=0) - row[:2]) < np.ptp(points, axis=0) / 3).all()
            if is_centred and box_ious(box[None], extent[None]).item() >= MIN_KEYPOINT_IOU:
                return True
    return False

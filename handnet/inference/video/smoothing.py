"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady at rest, with no lag at speed."""

import math

import numpy as np

from handnet.rectangles import angle_gaps, angles_of, rectangle_of, wrist_first

RESTING_CUTOFF, SPEED_CUTOFF = 1.5, 3.0  # in Hz
GAIN = 8.0  # Hz more for each box size a second
TURN_GAIN, JUMP = 0.01, 60.0  # Hz more for each degree a second; degrees


class OneEuroFilter:
    def __init__(self, box: np.ndarray) -> None:
        self.box, self._velocity = box, np.zeros(4)

    def __call__(self, box: np.ndarray, seconds: float) -> np.ndarray:
        size, step = max(1, (box[2:] - box[:2]).mean()), box - self.box
        self._velocity += _weight(SPEED_CUTOFF, seconds) * (step / seconds - self._velocity)
        speed = abs(self._velocity).mean() / size
        self.box = self.box + _weight(RESTING_CUTOFF + GAIN * speed, seconds) * step
        return self.box


class RectangleFilter:
    """Steadies relative corners. A large turn is a jump, or averaging would shrink them."""

    def __init__(self, corners: np.ndarray, has_heading: bool) -> None:
        self.corners, self._has_heading, self._is_doubted = corners, has_heading, False

    def __call__(self, corners: np.ndarray, seconds: float) -> None:
        angle = float(angles_of(self.corners))
        corners = corners if self._has_heading else wrist_first(corners, angle)
        gap = float(angle_gaps(angles_of(corners), angle))
        if gap < JUMP:
            weight = _weight(RESTING_CUTOFF + TURN_GAIN * gap / seconds, seconds)
            self.corners = rectangle_of(self.corners + weight * (corners - self.corners))
        elif self._is_doubted:  # one frame alone has more likely mistaken the wrist
            self.corners = corners
        self._is_doubted = gap >= JUMP and not self._is_doubted


def _weight(cutoff: float, seconds: float) -> float:
    return 1 / (1 + 1 / (2 * math.pi * cutoff * seconds))

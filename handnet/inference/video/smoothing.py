"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady at rest, with no lag at speed."""

import math

import numpy as np

RESTING_CUTOFF, SPEED_CUTOFF = 1.5, 3.0  # in Hz
GAIN = 8.0  # Hz more for each box size a second


class OneEuroFilter:
    def __init__(self, box: np.ndarray) -> None:
        self.box, self._velocity = box, np.zeros(4)

    def __call__(self, box: np.ndarray, seconds: float) -> np.ndarray:
        size, step = max(1, (box[2:] - box[:2]).mean()), box - self.box
        self._velocity += _weight(SPEED_CUTOFF, seconds) * (step / seconds - self._velocity)
        speed = abs(self._velocity).mean() / size
        self.box = self.box + _weight(RESTING_CUTOFF + GAIN * speed, seconds) * step
        return self.box


def _weight(cutoff: float, seconds: float) -> float:
    return 1 / (1 + 1 / (2 * math.pi * cutoff * seconds))

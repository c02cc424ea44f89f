"""Guessing a hand's pixels from its box, by the colours that it has and its surroundings lack."""

from typing import NamedTuple

import cv2
import numpy as np

SIDE = 64  # at which the window is looked at
MARGIN = 0.3  # of the box, on each side
BINS = np.array([6, 32, 32])  # of Y, Cr and Cb: shading must matter less than hue
FILLED = (0.25, 0.9)  # the fraction of its box that a hand covers

Window = tuple[slice, slice]


class Mask(NamedTuple):
    window: Window  # the box and its surroundings, in the image
    likeness: np.ndarray  # from 0 to 1: how much each pixel there is coloured like the hand
    distance: np.ndarray  # from the box's centre; 1 is at the middle of its sides
    is_clear: bool  # whether it fills the box as a hand does, and little beside it

    def up_to(self, distance: float, fade: float) -> np.ndarray:
        return self.likeness * ((distance - self.distance) / fade).clip(0, 1)


def estimate_mask(image: np.ndarray, box: np.ndarray) -> Mask:
    centre, half = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2
    reach = (1 + 2 * MARGIN) * half
    low = np.floor(centre - reach).clip(min=0).astype(int)
    high = np.ceil(centre + reach).clip(max=image.shape[1::-1]).astype(int)
    window = slice(low[1], high[1]), slice(low[0], high[0])
    small = cv2.resize(image[window], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    x, y = ((low + (np.arange(SIDE)[:, None] + 0.5) / SIDE * (high - low) - centre) / half).T
    distance = ((x**4 + y[:, None] ** 4) ** 0.25).astype(np.float32)

    colours = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb) * BINS // 256
    bins = np.ravel_multi_index(tuple(colours.reshape(-1, 3).T), tuple(BINS))

    def density(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins, weights.ravel(), BINS.prod())
        return (counts[bins] / max(1, weights.sum())).reshape(SIDE, SIDE)

    is_inside, is_outside = distance < 1, distance > 1.15
    inside, outside = density(np.exp(-3 * distance**2) * is_inside), density(is_outside * 1.0)
    odds = cv2.GaussianBlur((inside / (inside + outside + 1e-9)).astype(np.float32), (0, 0), 1)
    is_hand = odds > 0.5
    filled, spilt = ((is_hand & p).sum() / max(1, p.sum()) for p in (is_inside, is_outside))
    is_clear = bool(is_outside.any() and FILLED[0] < filled < FILLED[1] and spilt < filled / 3)
    odds, distance = (cv2.resize(part, tuple(high - low)) for part in (odds, distance))
    return Mask(window, ((odds - 0.35) / 0.2).clip(0, 1), distance, is_clear)

"""The colours of skin and gloves, as RGB from 0 to 1."""

import colorsys

import cv2
import numpy as np

Ranges = tuple[tuple[float, float], ...]  # of hue, saturation and value

SKIN = ((0.015, 0.085), (0.25, 0.65), (0.35, 1))
CLOTH = ((0, 1), (0, 0.8), (0.05, 0.9))
GLOVES = (
    ((0, 1), (0, 0.12), (0.7, 1)),  # white latex or cotton
    ((0.1, 0.17), (0.1, 0.45), (0.6, 1)),  # surgical latex
    ((0.45, 0.75), (0.3, 0.9), (0.45, 1)),  # nitrile: green, blue or violet
    ((0, 1), (0, 0.3), (0.15, 0.4)),  # black
    ((0, 1), (0.3, 1), (0.3, 1)),  # work and winter gloves
)


def colour(random: np.random.Generator, ranges: Ranges) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(*(random.uniform(*each) for each in ranges)), np.float32)


def glove_colour(random: np.random.Generator) -> np.ndarray:
    return colour(random, GLOVES[random.integers(len(GLOVES))])


def noise(
    random: np.random.Generator, shape: tuple[int, ...], cells: int | np.integer
) -> np.ndarray:
    """Smooth, with a deviation of about 1, and that many ups and downs across."""
    values = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_CUBIC)


def exposed(light: np.ndarray) -> np.ndarray:
    """From 0 to 255, such that highlights keep their detail."""
    return 255 * np.tanh(light)

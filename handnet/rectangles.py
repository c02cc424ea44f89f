"""Rotated rectangles, as (..., 4, 2) corners. With a heading, the wrist's edge is first."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

Array = TypeVar("Array", np.ndarray, "torch.Tensor")
UNIT_SQUARE = ((-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5))  # along a hand, and across


def axes_of(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the first edge's middle to the opposite one's, and likewise across."""
    a, b, c, d = np.moveaxis(corners, -2, 0)
    return (c + d - a - b) / 2, (b + c - a - d) / 2


def angles_of(corners: np.ndarray) -> np.ndarray:
    """Degrees clockwise from up, from 0 to under 360."""
    x, y = np.moveaxis(axes_of(corners)[0], -1, 0)
    return np.degrees(np.arctan2(x, -y)).round(6) % 360


def angle_gaps(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The shorter way round, in degrees."""
    return abs((first - second + 180) % 360 - 180)


def wrist_first(corners: np.ndarray, angle: float) -> np.ndarray:
    """One rectangle's corners, starting at the edge from which it points nearest to `angle`."""
    orders = np.array([np.roll(corners, -turns, axis=0) for turns in range(4)])
    return orders[angle_gaps(angles_of(orders), angle).argmin()]


def rectangle_of(corners: np.ndarray) -> np.ndarray:
    """A true rectangle with the centre, heading and sides of four corners that are nearly one."""
    along, across = axes_of(corners)
    across = np.array([-along[1], along[0]]) * np.hypot(*across) / np.hypot(*along)
    return corners.mean(axis=0) + np.array(UNIT_SQUARE) @ [along, across]


def relative_to(boxes: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """From each box's centre, in units of its size. So a rectangle follows a box that moves."""
    centres, sizes = _frames(boxes)
    return (corners - centres) / sizes


def placed_on(boxes: Array, relative: Array) -> Array:
    centres, sizes = _frames(boxes)
    return centres + relative * sizes


def _frames(boxes: Array) -> tuple[Array, Array]:
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    sides = high - low
    return (low + high) / 2, (sides[..., :1] * sides[..., 1:]).clip(min=1e-12) ** 0.5

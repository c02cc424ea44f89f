"""Placing boxes' captions so that they do not cover one another."""

from collections.abc import Sequence

import numpy as np

from handnet.structures import box_intersections


def place_captions(
    boxes: np.ndarray, widths: Sequence[float], height: float, canvas: tuple[int, int]
) -> np.ndarray:
    """(N, 4) on the canvas: above each box, or below it if earlier captions cover less there."""
    placed = np.empty((len(boxes), 4))
    for number, ((left, top, _, bottom), width) in enumerate(zip(boxes, widths, strict=True)):
        size = np.array([width, height])
        corners = np.minimum([(left, top - height), (left, bottom)], canvas - size).clip(min=0)
        places = np.hstack([corners, corners + size])
        covered = box_intersections(places, placed[:number]).sum(axis=1)
        placed[number] = places[covered.round().argmin()]
    return placed

"""Placing boxes' captions so that they do not cover one another."""

from collections.abc import Sequence

import numpy as np

from handnet.structures import box_intersections


def place_captions(
    boxes: np.ndarray, widths: Sequence[float], height: float, canvas: tuple[int, int]
) -> np.ndarray:
    """(N, 4) on the canvas: above each box if that is free, else below it, else a line further.

    Earlier boxes choose first. In a crowd, a caption takes the place that is least covered.
    """
    placed = np.empty((len(boxes), 4))
    for number, ((left, top, _, bottom), width) in enumerate(zip(boxes, widths, strict=True)):
        size = np.array([width, height])
        tops = top - height, bottom, top - 2 * height, bottom + height
        corners = np.minimum([(left, y) for y in tops], canvas - size).clip(min=0)
        places = np.hstack([corners, corners + size])
        covered = box_intersections(places, placed[:number]).sum(axis=1)
        placed[number] = places[covered.round().argmin()]
    return placed

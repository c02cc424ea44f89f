"""Small hands in large pictures: overlapping tiles, and the whole picture."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PIL import Image

from handnet.inference.merging import SMALLEST_COARSE, merged, weighted_by_size
from handnet.structures import Detections

ENLARGEMENT = 1.25  # of the finest tiles, so that a hand of 13 px is within the model's range
OVERLAP = 0.25
EDGE = 0.01  # of a tile: a box this near to its edge may be of a hand that is cut off
MIN_SCORE, MAX_CANDIDATES = 0.01, 4000  # merging compares all pairs


def find_in_tiles(
    find: Callable[[Image.Image], Detections], image: Image.Image, image_size: int, nms: float
) -> Detections:
    if not (sides := _tile_sides(image.size, image_size)):
        return find(image)
    views = []
    for side in (*sides, max(image.size)):
        columns, rows = (_spans(length, side) for length in image.size)
        for tile in ((x1, y1, x2, y2) for y1, y2 in rows for x1, x2 in columns):
            found = find(image.crop(tile))
            if side > sides[0]:  # what is small here is left to finer tiles
                scores = weighted_by_size(found.boxes * image_size / side, found.scores, True)
                found = replace(found, scores=scores)
            found = replace(found, boxes=found.boxes + tile[:2] * 2)
            is_inner = np.not_equal(tile, (0, 0, *image.size))
            is_cut = (abs(found.boxes - tile) < EDGE * side) & is_inner
            views.append(found.select(~is_cut.any(axis=1)).above(MIN_SCORE))
    scores = np.sort(np.concatenate([view.scores for view in views]))[-MAX_CANDIDATES:]
    return merged([view.above(scores.min(initial=1)) for view in views], nms)


def _tile_sides(size: tuple[int, int], image_size: int) -> list[int]:
    """A hand too large to lie whole in some tile is large enough for the next size of tile."""
    sides, side = [], image_size / ENLARGEMENT
    while side * ENLARGEMENT < max(size):
        sides.append(round(side))
        side *= max(2, OVERLAP * image_size / SMALLEST_COARSE)
    return sides


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    spare = max(0, length - side)
    starts = np.linspace(0, spare, math.ceil(spare / (side * (1 - OVERLAP))) + 1)
    return [(round(start), min(length, round(start) + side)) for start in starts]

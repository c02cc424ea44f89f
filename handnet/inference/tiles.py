"""Small hands in large pictures: overlapping tiles, and the whole picture."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from handnet.inference.merging import merged
from handnet.structures import Detections

ENLARGEMENT = 1.25  # of the finest tiles, so that a hand of 13 px is within the model's range
OVERLAP = 0.25
SURE_SIZE = 24  # pixels, from which a view is relied on for a hand
EDGE = 0.01  # of a tile: a box this near to its edge may be of a hand that is cut off
MIN_SCORE, MAX_CANDIDATES = 0.01, 4000  # merging compares all pairs

Tile = tuple[int, int, int, int]


def find_in_tiles(
    find: Callable[[Image.Image], Detections], image: Image.Image, image_size: int, nms: float
) -> Detections:
    views = [find(image)]
    for tile in tiles_of(image.size, image_size):
        found = find(image.crop(tile))
        found = replace(found, boxes=found.boxes + tile[:2] * 2)
        is_inner = np.not_equal(tile, (0, 0, *image.size))
        is_cut = (abs(found.boxes - tile) < EDGE * (tile[2] - tile[0])) & is_inner
        views.append(found.select(~is_cut.any(axis=1)).above(MIN_SCORE))
    if len(views) == 1:
        return views[0]
    scores = np.sort(np.concatenate([view.scores for view in views]))[-MAX_CANDIDATES:]
    return merged([view.above(scores.min(initial=1)) for view in views], nms)


def tiles_of(size: tuple[int, int], image_size: int) -> Iterator[Tile]:
    """A hand too large to lie whole in some tile is large enough for the next size of tile."""
    side, growth = image_size / ENLARGEMENT, max(2, OVERLAP * image_size / SURE_SIZE)
    while side * ENLARGEMENT < max(size):
        columns, rows = (_spans(length, round(side)) for length in size)
        yield from ((x1, y1, x2, y2) for y1, y2 in rows for x1, x2 in columns)
        side *= growth


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    spare = max(0, length - side)
    starts = np.linspace(0, spare, math.ceil(spare / (side * (1 - OVERLAP))) + 1)
    return [(round(start), min(length, round(start) + side)) for start in starts]

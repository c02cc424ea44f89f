"""Making one list of the hands that several views of a picture show.

It takes NumPy's arrays and PyTorch's tensors alike, so that an exported graph holds the same rules.
Stored models with a `coarse_size` give their boxes by these constants.
"""

import numpy as np

from handnet.rectangles import Array
from handnet.structures import Detections, box_areas, box_intersections

# In a view's own pixels. Beyond these sizes a score fades, so that the other view wins.
LARGEST_FINE, SMALLEST_COARSE = 130.0, 42.0
INSIDE = 0.5  # of its own area, for a box to be a part of another
WHOLE_SCORE = 0.6  # of a part's score, for the whole hand to suppress it


def weighted_by_size(boxes: Array, scores: Array, is_coarse: bool) -> Array:
    sizes = box_areas(boxes).clip(min=1) ** 0.5
    if is_coarse:
        return scores * (sizes / SMALLEST_COARSE).clip(max=1) ** 2
    return scores * (LARGEST_FINE / sizes).clip(max=1) ** 2


def survivors(boxes: Array, scores: Array, views: Array, nms: float) -> Array:
    """False for a hand that another view has seen better, and for a finger or palm of one.

    Views are numbered. In each matrix, the column suppresses the row.
    """
    areas, shared = box_areas(boxes), box_intersections(boxes, boxes)
    is_other = views != views[:, None]
    is_same_hand = shared > nms * (areas + areas[:, None] - shared)
    is_better = (scores > scores[:, None]) | (
        (scores == scores[:, None]) & (views < views[:, None])
    )
    is_best = ~(is_other & is_same_hand & is_better).any(1)
    is_inside = (shared > INSIDE * areas[:, None]) & (areas > areas[:, None]) & ~is_same_hand
    is_part = is_other & is_inside & is_best & (scores > WHOLE_SCORE * scores[:, None])
    return is_best & ~is_part.any(1)


def merged(views: list[Detections], nms: float) -> Detections:
    """All boxes are in the picture's own pixels."""
    found = Detections.concatenate(views)
    numbers = np.repeat(np.arange(len(views)), [*map(len, views)])
    return found.select(survivors(found.boxes, found.scores, numbers, nms)).best()

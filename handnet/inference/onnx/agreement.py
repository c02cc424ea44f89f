"""Checking an export against PyTorch, on drawn scenes."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from handnet.data.synthetic.scenes import Role, draw_scene
from handnet.errors import HandnetError, one_line
from handnet.rectangles import angle_gaps
from handnet.structures import Detections, box_ious

# Width, height and drawn hands: landscape, portrait, none, many, and a strip.
TRIALS = ((640, 480, 2), (360, 641, 2), (333, 333, 0), (1280, 720, 12), (900, 40, 0))
REPEATS = 4  # a sure model finds so few hands in five scenes that two tipped ones would fail it
COMPARED = 10  # of each image's detections, from the best
# Rounding can tip which of two nearly equal boxes wins NMS.
MIN_IOU, MAX_SCORE_GAP, MAX_TURN = 0.95, 0.01, 5

Find = Callable[[Image.Image], Detections]


def agreement(original: Find, exported: Find) -> float:
    """What either finds in the trial scenes, the other must find too."""
    random, repeated = np.random.default_rng(0), []
    for width, height, count in TRIALS * REPEATS:
        roles = [Role(("left", "right")[n % 2]) for n in range(count)]
        scene = draw_scene((width, height), roles, (60, 140), random)[0]
        try:
            first, second = original(scene), exported(scene)
        except Exception as error:  # ONNX Runtime's share no base class
            raise HandnetError(
                f"the export fails on {width}×{height} pixels: {one_line(error)}"
            ) from error
        repeated += [*is_repeated(first, second), *is_repeated(second, first)]
    return float(np.mean(repeated))


def is_repeated(found: Detections, other: Detections) -> np.ndarray:
    # Which boxes trail with a score near 0 turns on a single grey level of the resized image.
    count = np.clip((found.scores > MAX_SCORE_GAP).sum(), 1, COMPARED)
    best = found.select(np.arange(len(found))[:count])
    alike = box_ious(best.boxes, other.boxes) >= MIN_IOU
    alike &= abs(best.scores[:, None] - other.scores) <= MAX_SCORE_GAP
    for name, (values, scores) in best.attributes.items():
        theirs = other.attributes[name]
        alike &= values[:, None] == theirs.values
        alike &= abs(scores[:, None] - theirs.scores) <= MAX_SCORE_GAP
    if best.angles is not None and other.angles is not None:
        alike &= angle_gaps(best.angles[:, None], other.angles) <= MAX_TURN
    return alike.sum(axis=1) > 0

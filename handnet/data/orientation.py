"""What a dataset teaches of the way that hands point."""

import numpy as np

from handnet.config.settings import Recipe
from handnet.rectangles import angles_of, axes_of
from handnet.structures import Attributes, Dataset, Hand, Orientation

NO_RECTANGLE = np.array([0.0, 1, 1, 0])
UPRIGHT = 0.01  # degrees
OUTPUTS = {"angle", "corners"}


def has_rectangle(hand: Hand) -> bool:
    """Tools write plain boxes as four corners too, and those do not lie along the hand."""
    if hand.corners is None or hand.has_heading:
        return hand.has_heading
    return bool(UPRIGHT < angles_of(np.array(hand.corners)) % 90 < 90 - UPRIGHT)


def rectangle_label(corners: np.ndarray, has_heading: bool) -> np.ndarray:
    """Angle in radians, length, width, and at how many of the four edges the wrist may be."""
    length, width = (max(1, np.hypot(*axis)) for axis in axes_of(corners))
    return np.array([np.radians(angles_of(corners)), length, width, 1 if has_heading else 4])


def taught_orientation(
    dataset: Dataset, replayed: Dataset | None, recipe: Recipe, attributes: Attributes
) -> Orientation | None:
    """A dataset's own attribute `angle` or `corners` keeps its name, and so rules it out."""
    if not recipe.loss.orientation or OUTPUTS & attributes.keys():
        return None
    samples = dataset.splits["train"] + (replayed.splits["train"] if replayed else [])
    hands = [hand for sample in samples for hand in sample.hands if not hand.ignored]
    if any(hand.has_heading for hand in hands):
        return "heading"
    return "rectangle" if any(map(has_rectangle, hands)) else None

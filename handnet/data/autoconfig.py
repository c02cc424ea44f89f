"""The settings that may be `auto`, and so follow the training data."""

import math
from typing import Any

import numpy as np

from handnet.config.params import flatten
from handnet.config.settings import AUTO, PhaseSettings, Recipe
from handnet.structures import Sample, box_areas

USUAL_HAND, SMALL_HAND = 64, 24  # pixels wanted for the median hand, and for the 5th percentile
IMAGE_SIZES = (224, 1280)
MAX_ENLARGEMENT = 1.3  # beyond it there is no more detail to gain
ALIKE_VIEWS = 1.25  # with sizes this near, a coarse view would show nothing new
CROP_SIZES = (224, 512)
HANDS_PER_CROP = 1.4  # its side, over that of a hand at the 95th percentile
ANCHOR_SPAN = 3  # at least, since zoom and new pictures bring other sizes
CROPS_PER_ROOT_IMAGE = 40  # a small dataset needs more passes than a large one


def relative_sizes(samples: list[Sample]) -> np.ndarray:
    """The root of each hand's area, as a fraction of its image's longer side."""
    rows = ((*h.box, max(s.width, s.height)) for s in samples for h in s.hands if not h.ignored)
    table = np.fromiter(rows, (float, 5))
    return np.sqrt(box_areas(table[:, :4])) / table[:, 4]


def fit_recipe(phase: PhaseSettings, samples: list[Sample], min_image_size: int = 0) -> Recipe:
    """The phase's recipe, with a number for each `auto`. The samples must have a hand."""
    values = phase.model_dump(include=set(Recipe.model_fields))
    augment, detection, sizes = values["augment"], values["detection"], relative_sizes(samples)
    if values["crops_per_epoch"] == AUTO:
        count = len(samples)
        values["crops_per_epoch"] = round(max(CROPS_PER_ROOT_IMAGE * math.sqrt(count), count / 2))
    if detection["image_size"] == AUTO:
        wanted = max(USUAL_HAND / np.median(sizes), SMALL_HAND / np.percentile(sizes, 5))
        native = np.median([max(sample.width, sample.height) for sample in samples])
        fitted = _side(min(wanted, MAX_ENLARGEMENT * native), IMAGE_SIZES)
        detection["image_size"] = max(fitted, min_image_size)
    if detection["image_size"] <= ALIKE_VIEWS * (detection["coarse_size"] or 0):
        detection["coarse_size"] = None
    pixels = sizes * detection["image_size"]
    if detection["anchor_sizes"] == AUTO:
        low, high = np.percentile(pixels, [2, 98])
        margin = max(1.1, math.sqrt(ANCHOR_SPAN * low / high))
        detection["anchor_sizes"] = max(4, round(low / margin)), max(4, round(high * margin))
    if augment["crop_size"] == AUTO:
        wanted = min(HANDS_PER_CROP * np.percentile(pixels, 95), detection["image_size"])
        augment["crop_size"] = _side(wanted, CROP_SIZES)
    return Recipe.model_validate(values)


def fitted_values(phase: PhaseSettings, recipe: Recipe) -> dict[str, Any]:
    """What each `auto` became, by its key in the phase."""
    before, after = flatten(phase.model_dump()), flatten(recipe.model_dump(mode="json"))
    return {key: value for key, value in after.items() if before[key] == AUTO}


def _side(wanted: float, limits: tuple[int, int]) -> int:
    return int(np.clip(32 * round(wanted / 32), *limits))

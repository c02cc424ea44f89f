"""What a mirror does to a hand's attributes, and which of them a dataset can teach."""

import re

from handnet.config.settings import Recipe
from handnet.structures import Attributes, Dataset, Sample

OTHER_SIDE = {"left": "right", "right": "left"}
# A mirror image of these shows something else, for which there may be no value. A word that is
# caught wrongly, such as `alright`, loses only its mirrored examples.
DIRECTED = re.compile(
    "driver|passenger|left|right|east|west|clockwise|forward|backward|next|prev"
    "|links|rechts|gauche|droit|izquierd|derech|esquerd|direit|sinistr|destr|лев|прав|左|右"
    "|(?<![a-z])c?cw(?![a-z])|[^a-z][lr]$",
    re.IGNORECASE,
)


def mirrored(attributes: dict[str, str]) -> dict[str, str]:
    """Those that are known of the hand's mirror image."""
    kept = {name: value for name, value in attributes.items() if not DIRECTED.search(value)}
    side = OTHER_SIDE.get(attributes.get("side", ""))
    return kept | ({"side": side} if side else {})


def in_any_look(attributes: dict[str, str]) -> dict[str, str]:
    """Those that still hold when the hand is upside down or in a glove. A class may not."""
    return {name: value for name, value in attributes.items() if name == "side"}


def learnable_attributes(samples: list[Sample], recipe: Recipe) -> Attributes:
    """Those of which training sees two values or more."""
    labels = [hand.attributes for sample in samples for hand in sample.hands if not hand.ignored]
    flip = recipe.augment.flip
    seen = (labels if flip < 1 else []) + ([*map(mirrored, labels)] if flip > 0 else [])
    values: dict[str, set[str]] = {}
    for label in seen if recipe.loss.attributes > 0 else []:
        for name, value in label.items():
            values.setdefault(name, set()).add(value)
    return {name: tuple(sorted(values[name])) for name in sorted(values) if len(values[name]) > 1}


def taught_attributes(dataset: Dataset, replayed: Dataset | None, recipe: Recipe) -> Attributes:
    """Replayed data keeps its own attributes alive, but adds no value to the dataset's."""
    earlier = learnable_attributes(replayed.splits["train"], recipe) if replayed else {}
    return dict(sorted((earlier | learnable_attributes(dataset.splits["train"], recipe)).items()))

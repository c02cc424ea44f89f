"""COCO, in the folders where CVAT looks for it."""

from pathlib import Path

import numpy as np

from handnet.data.dataset import to_coco
from handnet.data.export.classes import class_of, other_attributes
from handnet.rectangles import angles_of
from handnet.structures import Sample
from handnet.utils.files import write_json

IMAGES = "images/{split}"


def write_labels(root: Path, splits: dict[str, list[Sample]], classes: list[str]) -> None:
    ids = {name: number for number, name in enumerate(classes, start=1)}
    categories = [{"id": ids[name], "name": name, "supercategory": ""} for name in classes]
    for split, samples in splits.items():
        coco = to_coco(samples) | {"categories": categories, "info": {}, "licenses": []}
        hands = (hand for sample in samples for hand in sample.hands)
        for label, hand in zip(coco["annotations"], hands, strict=True):
            label["category_id"], label["attributes"] = ids[class_of(hand)], other_attributes(hand)
            label["segmentation"] = []  # COCO's readers expect the key even for a box
            if hand.has_heading:
                label["angle"] = float(angles_of(np.array(hand.corners)))
        write_json(root / "annotations" / f"instances_{split}.json", coco, indent=None)

"""What an export of fixed size leaves to its caller: fitting the image in, and NMS."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from handnet.models.model_config import ModelConfig
from handnet.rectangles import relative_to
from handnet.structures import Detections, Labels, box_areas, box_ious

Run = Callable[[np.ndarray], list[np.ndarray]]


def letterboxed(image: Image.Image, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Fitted into the top left of a black image, and the scale of each of a box's numbers."""
    factor = min(np.divide(size, image.size))
    width, height = (max(1, round(side * factor)) for side in image.size)
    fitted = image.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(fitted.crop((0, 0, *size))), np.divide(fitted.size * 2, image.size * 2)


def find_at_fixed_size(
    run: Run, size: tuple[int, int], config: ModelConfig, image: Image.Image
) -> Detections:
    pixels, scale = letterboxed(image, size)
    boxes, scores, *rest = (output.astype(float) for output in run(pixels))
    labels = {
        name: Labels(np.array(values)[chances.argmax(axis=1)], chances.max(axis=1))
        for (name, values), chances in zip(config.attributes.items(), rest, strict=False)
    }
    rectangles = relative_to(boxes, rest[-1]) if config.orientation else None
    boxes = (boxes / scale).clip(0, image.size * 2)
    found = Detections(boxes, scores, labels, rectangles, config.has_headings)
    found = found.select((scores > 0) & (box_areas(boxes) > 0)).best()
    overlaps, is_kept = box_ious(found.boxes, found.boxes), np.zeros(len(found), bool)
    for place, others in enumerate(overlaps > config.detection.nms):
        is_kept[place] = not others[is_kept].any()
    return found.select(is_kept).best(config.detection.max_hands)

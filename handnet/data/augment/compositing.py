"""Making one layer of several: mosaics, and hands pasted onto other pictures."""

import cv2
import numpy as np

from handnet.data.augment.masks import estimate_mask
from handnet.data.augment.warp import Layer

PLAIN_TO_SEE, HIDDEN = 0.15, 0.9  # how much of a hand's box another layer covers
MIN_CUT_OUT = (
    48  # pixels, in the crop and in its picture: a smaller hand is told by its surroundings
)


def panel_sizes(side: int, random: np.random.Generator) -> list[tuple[int, int]]:
    """The width and height of a mosaic's four panels, in reading order."""
    left, top = (side * random.uniform(0.38, 0.62, 2)).astype(int).tolist()
    return [(width, height) for height in (top, side - top) for width in (left, side - left)]


def mosaic(panels: list[Layer]) -> Layer:
    def joined(parts: list[np.ndarray]) -> np.ndarray:
        return np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])

    top, left = panels[0].opacity.shape
    origins = [(x, y, x, y) for y in (0, top) for x in (0, left)]
    return Layer(
        joined([panel.image for panel in panels]),
        joined([panel.opacity for panel in panels]),
        np.vstack([panel.boxes + origin for panel, origin in zip(panels, origins, strict=True)]),
        np.concatenate([panel.is_ignored for panel in panels]),
        [known for panel in panels for known in panel.attributes],
        np.vstack([panel.rectangles for panel in panels]),
    )


def cut_out_hands(layer: Layer, scale: float) -> None:
    """Make all but its hands and their wrists transparent, if each stands out clearly."""
    sides = (layer.boxes[:, 2:] - layer.boxes[:, :2]) / max(1, scale)
    if not sides.size or sides.min() < MIN_CUT_OUT:
        return
    masks, kept = [estimate_mask(layer.image, box) for box in layer.boxes], 0 * layer.opacity
    if all(mask.is_clear for mask in masks):
        for mask in masks:
            own = cv2.dilate(mask.up_to(1.6, fade=0.3), np.ones((3, 3)))
            kept[mask.window] = np.maximum(kept[mask.window], own)
        layer.opacity *= kept


def over(front: Layer, back: Layer) -> Layer:
    """The hands behind stay labelled where they can still be seen."""
    edges = np.hstack([np.floor(back.boxes[:, :2]), np.ceil(back.boxes[:, 2:])]).astype(int)
    covered = np.array([front.opacity[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in edges])
    shown = np.flatnonzero(covered < HIDDEN)
    return Layer(
        cv2.blendLinear(front.image, back.image, front.opacity, 1 - front.opacity),
        np.maximum(front.opacity, back.opacity),
        np.vstack([front.boxes, back.boxes[shown]]),
        np.concatenate([front.is_ignored, (back.is_ignored | (covered > PLAIN_TO_SEE))[shown]]),
        front.attributes + [back.attributes[place] for place in shown],
        np.vstack([front.rectangles, back.rectangles[shown]]),
    )


def plain(side: int, colour: np.ndarray | int) -> Layer:
    image, opacity = np.full((side, side, 3), colour, np.uint8), np.ones((side, side), np.float32)
    return Layer(image, opacity, np.empty((0, 4)), np.empty(0, bool), [], np.empty((0, 4)))

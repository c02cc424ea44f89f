"""Painting gloves on hands."""

import cv2
import numpy as np

from handnet.data.attributes import in_any_look
from handnet.data.augment.masks import Mask, estimate_mask
from handnet.data.augment.materials import SKIN, colour, exposed, glove_colour, noise
from handnet.data.augment.warp import Layer

MIN_SIDE = 12  # a smaller hand is told by its arm, not by its fingers
CUFF = (1.1, 1.6)  # how far a glove reaches, as `Mask.distance`


def put_on_gloves(layer: Layer, random: np.random.Generator) -> None:
    """Also paints a thing that is no hand, or any patch of colour would pass for one."""
    colours = [glove_colour(random) for _ in range(2)]
    height, width = layer.opacity.shape
    centre, half = (
        random.uniform(0, (width, height)),
        random.uniform(0.05, 0.3, 2) * min(width, height),
    )
    decoy = np.concatenate([centre - half, centre + half]).clip(0, (width, height) * 2)
    decoy_colours = [colour(random, SKIN), colours[0]][:: random.choice([1, -1])]
    _paint(layer.image, estimate_mask(layer.image, decoy), decoy_colours, random)
    layer.attributes = [*map(in_any_look, layer.attributes)]
    for box in layer.boxes:
        if (
            min(box[2:] - box[:2]) >= MIN_SIDE
            and (mask := estimate_mask(layer.image, box)).is_clear
        ):
            _paint(layer.image, mask, colours, random)


def _paint(
    image: np.ndarray, mask: Mask, colours: list[np.ndarray], random: np.random.Generator
) -> None:
    opacity, pixels = mask.up_to(random.uniform(*CUFF), fade=0.1), image[mask.window]
    # A glove keeps the shading, and hides nails and creases.
    sharp = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.GaussianBlur(sharp, (0, 0), 0.1 + min(sharp.shape) * random.uniform(0, 0.006))
    usual = (grey * opacity).sum() / max(1, opacity.sum())
    shading = ((grey + 8) / (usual + 8)) ** random.uniform(0.7, 1.5)
    paint = colours[0]
    if random.random() < 0.25:  # a coated palm, a pattern or stains
        is_other = noise(random, grey.shape, random.integers(2, 9)) > random.uniform(0.2, 1)
        paint = np.where(is_other[..., None], colours[1], paint)
    if random.random() < 0.4:  # wrinkles or knitting
        shading *= 1 + random.uniform(0.03, 0.15) * noise(
            random, grey.shape, random.integers(12, 60)
        )
    glove = exposed(shading[..., None] * paint)
    pixels[:] = pixels + opacity[..., None] * (glove - pixels)

"""An image at the sizes at which a model looks. `onnx/pre_post.py` does the same in a graph."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from handnet.config.settings import DetectionSettings
from handnet.models.backbones.timm_backbone import SIZE_MULTIPLE


class View(NamedTuple):
    pixels: Tensor  # (1, 3, H, W) from 0 to 255, padded
    size: Tensor  # width, height, width, height before padding
    scale: np.ndarray  # from a box in the image to the same in the view


def views_of(
    image: Image.Image, settings: DetectionSettings, image_size: int | None = None
) -> list[View]:
    """The fine one, and any coarse one, which is made from it."""
    views, size, picture, pixels = [], image.size, image, None
    for longer_side in filter(None, (image_size or settings.image_size, settings.coarse_size)):
        factor = longer_side / max(size)
        size = max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
        if settings.antialias:
            picture = picture.resize(size, Image.Resampling.BILINEAR)
            pixels = pil_to_tensor(picture)[None]
        else:
            pixels = _sampled(pil_to_tensor(image)[None] if pixels is None else pixels, size)
        sides = torch.tensor(size * 2, dtype=torch.float)
        views.append(View(padded(pixels), sides, np.divide(size * 2, image.size * 2)))
    return views


def _sampled(pixels: Tensor, size: tuple[int, int]) -> Tensor:
    """Few pixels of a large photograph are read, so it is thinned out before it becomes floats."""
    step = max(1, max(pixels.shape[2:]) // max(size) // 2)
    top, left = (min(step // 2, side - 1) for side in pixels.shape[2:])
    return F.interpolate(pixels[..., top::step, left::step].float(), size[::-1], mode="bilinear")


def padded(pixels: Tensor) -> Tensor:
    height, width = pixels.shape[2:]
    return F.pad(pixels, (0, -width % SIZE_MULTIPLE, 0, -height % SIZE_MULTIPLE))

"""Box arithmetic on padded batches."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_convert

MAX_LOG_GROWTH = math.log(1000 / 16)  # keeps exp() finite for an untrained head
TINY_AREA = 1e-6  # padding has none


class ScoredBoxes(NamedTuple):
    """Each image's boxes, best first, padded to one count."""

    boxes: Tensor  # (B, N, 4)
    scores: Tensor  # (B, N)
    valid: Tensor  # (B, N)

    def to_cpu(self) -> "ScoredBoxes":
        return ScoredBoxes(*(part.cpu() for part in self))


def encode(boxes: Tensor, references: Tensor) -> Tensor:
    """The shift and log growth that turn each reference into its box."""
    box, reference = (box_convert(b, "xyxy", "cxcywh") for b in (boxes, references))
    shift = (box[..., :2] - reference[..., :2]) / reference[..., 2:]
    return torch.cat([shift, (box[..., 2:] / reference[..., 2:]).log()], dim=-1)


def decode(offsets: Tensor, references: Tensor) -> Tensor:
    reference = box_convert(references, "xyxy", "cxcywh")
    centre = reference[..., :2] + offsets[..., :2] * reference[..., 2:]
    size = reference[..., 2:] * offsets[..., 2:].clamp(max=MAX_LOG_GROWTH).exp()
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def clip(boxes: Tensor, size: Tensor | int) -> Tensor:
    """To a square's side, or to a tensor of width, height, width, height."""
    return boxes.clamp(min=0).clamp(max=size)


def overlaps(boxes: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the generalised IoU of each pair. torchvision's would make a GPU wait."""
    lower, upper = torch.minimum(boxes, truth), torch.maximum(boxes, truth)
    shared = _area(upper[..., :2], lower[..., 2:])
    union = _area(*boxes.chunk(2, dim=-1)) + _area(*truth.chunk(2, dim=-1)) - shared
    hull = _area(lower[..., :2], upper[..., 2:])
    iou = shared / union.clamp(min=TINY_AREA)
    return iou, iou - (hull - union) / hull.clamp(min=TINY_AREA)


def _area(low: Tensor, high: Tensor) -> Tensor:
    width, height = (high - low).clamp(min=0).unbind(dim=-1)
    return width * height


def batched_gather(values: Tensor, indices: Tensor) -> Tensor:
    """Rows (B, K) of values (B, N, ...)."""
    return values[torch.arange(len(values), device=values.device)[:, None], indices]


def best_of(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's `count` highest scores and their indices. A short row is filled with -inf."""
    best, indices = F.pad(scores, (0, count), value=-math.inf).topk(count)
    return best, indices.clamp(max=scores.shape[1] - 1)


def with_image_index(boxes: Tensor) -> Tensor:
    """(B, N, 4) boxes as the (B × N, 5) rows that torchvision's pooling takes."""
    image = torch.arange(len(boxes), device=boxes.device, dtype=boxes.dtype)[:, None, None]
    return torch.cat([image.expand(-1, boxes.shape[1], 1), boxes], dim=-1).flatten(0, 1)

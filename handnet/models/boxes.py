"""Box arithmetic on padded batches."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_convert, nms

MAX_LOG_GROWTH = math.log(1000 / 16)  # keeps exp() finite for an untrained head
MIN_SIDE = 1.0


class ScoredBoxes(NamedTuple):
    """Each image's boxes, best first, padded to one count."""

    boxes: Tensor  # (B, N, 4)
    scores: Tensor  # (B, N)
    valid: Tensor  # (B, N)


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


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Rows (B, K) of values (B, N, ...)."""
    return values[torch.arange(len(values), device=values.device)[:, None], indices]


def suppress(candidates: ScoredBoxes, iou: float, count: int) -> ScoredBoxes:
    """Non-maximum suppression, keeping at most `count` boxes per image."""
    boxes, scores, valid = candidates
    valid = valid & (boxes[..., 2:] - boxes[..., :2] >= MIN_SIDE).all(-1) & scores.isfinite()
    boxes = boxes.where(valid[..., None], 0)
    scores = scores.where(valid, -math.inf)
    survives = torch.zeros_like(valid)
    for image in range(len(boxes)):
        survives[image, nms(boxes[image], scores[image], iou)] = True
    scores, best = scores.where(survives, -math.inf).topk(min(count, scores.shape[1]))
    return ScoredBoxes(take(boxes, best), scores, scores.isfinite())

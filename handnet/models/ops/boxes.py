"""Box arithmetic on padded batches."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import batched_nms, box_convert, box_iou
from torchvision.ops import nms as torchvision_nms

from handnet.config.settings import DetectionSettings

MAX_LOG_GROWTH = math.log(1000 / 16)  # keeps exp() finite for an untrained head
MIN_SIDE = 1.0
TINY_AREA = 1e-6  # padding has none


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


def nms(candidates: ScoredBoxes, iou: float, count: int) -> ScoredBoxes:
    """NMS, keeping at most `count` boxes per image."""
    boxes, scores, valid = candidates
    valid = valid & (boxes[..., 2:] - boxes[..., :2] >= MIN_SIDE).all(-1) & scores.isfinite()
    boxes = boxes.where(valid[..., None], 0)
    scores = scores.where(valid, -math.inf)
    survivors = scores.where(_survives(boxes, scores, iou), -math.inf)
    scores, best = survivors.topk(min(count, scores.shape[1]))
    return ScoredBoxes(batched_gather(boxes, best), scores, scores.isfinite())


def vote(kept: ScoredBoxes, candidates: ScoredBoxes, iou: float) -> ScoredBoxes:
    """Move each kept box to the mean of the candidates that overlap it, weighted by score².

    The scores are logits.
    """
    voters = candidates.boxes.where(candidates.valid[..., None], 0)
    agrees = box_iou(kept.boxes, voters) >= iou
    # In logarithms, since a sure model's lowest scores round to 0.
    weights = -2 * F.softplus(-candidates.scores[:, None])
    shares = weights.where(agrees, torch.finfo(weights.dtype).min).softmax(dim=-1)
    return kept._replace(boxes=(shares[..., None] * voters[:, None]).sum(dim=2))


def final_hands(candidates: ScoredBoxes, settings: DetectionSettings) -> ScoredBoxes:
    """NMS and voting, from logits to scores. A sure model's scores would tie at 0 and 1."""
    return voted_on(nms(candidates, settings.nms, settings.max_hands), candidates, settings.voting)


def voted_on(kept: ScoredBoxes, candidates: ScoredBoxes, voting: float | None) -> ScoredBoxes:
    kept = vote(kept, candidates, voting) if voting else kept
    return kept._replace(scores=kept.scores.sigmoid().where(kept.valid, -torch.inf))


def _survives(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    """A GPU waits for the number of survivors, so it gets all images in one call."""
    survives = torch.zeros_like(scores, dtype=torch.bool)
    if boxes.is_cpu:
        for image in range(len(boxes)):
            survives[image].index_fill_(0, torchvision_nms(boxes[image], scores[image], iou), True)
        return survives
    images = torch.arange(len(boxes), device=boxes.device)[:, None].expand_as(scores)
    kept = batched_nms(boxes.flatten(0, 1), scores.flatten(), images.flatten(), iou)
    return survives.flatten().index_fill(0, kept, True).view_as(scores)

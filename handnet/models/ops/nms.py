"""NMS and box voting on padded batches."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_iou
from torchvision.ops import nms as torchvision_nms

from handnet.config.settings import DetectionSettings
from handnet.models.ops.boxes import ScoredBoxes, batched_gather

MIN_SIDE = 1.0
CHUNK = 1024  # candidates that `static_nms` compares at once, beside those that it has kept
ROUNDS = 16  # each settles at least one more link of a chain of boxes that suppress each other


def nms(candidates: ScoredBoxes, iou: float, count: int) -> ScoredBoxes:
    """NMS, keeping at most `count` boxes per image."""
    if not candidates.boxes.is_cpu:
        return static_nms(candidates, iou, count)
    boxes, scores = _usable(candidates)
    survives = torch.zeros_like(scores, dtype=torch.bool)
    for image in range(len(boxes)):
        survives[image].index_fill_(0, torchvision_nms(boxes[image], scores[image], iou), True)
    return _best(boxes, scores, survives, count)


def static_nms(candidates: ScoredBoxes, iou: float, count: int) -> ScoredBoxes:
    """The same without waiting for a GPU.

    It is Cluster-NMS (Zheng et al., 2021), which is exact once no chain is longer than `ROUNDS`.
    """
    boxes, scores = _usable(candidates)
    scores, order = scores.sort(dim=1, descending=True, stable=True)
    boxes = batched_gather(boxes, order)
    kept, size = ScoredBoxes(boxes[:, :0], scores[:, :0], scores[:, :0]), max(CHUNK, count)
    for more_boxes, more_scores in zip(boxes.split(size, 1), scores.split(size, 1), strict=True):
        own = torch.cat([kept.boxes, more_boxes], 1), torch.cat([kept.scores, more_scores], 1)
        kept = _best(*own, _cluster_survivors(*own, iou), count)
    return kept


def _cluster_survivors(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    suppresses = (box_iou(boxes, boxes) > iou).triu(1) & scores.isfinite()[..., None]
    # A sum of these is 0 only if all are, in any precision.
    suppresses, threats = suppresses.bfloat16(), torch.zeros_like(scores[:, None]).bfloat16()
    for _ in range(ROUNDS):
        threats = (threats == 0).bfloat16() @ suppresses
    return threats[:, 0] == 0


def _usable(candidates: ScoredBoxes) -> tuple[Tensor, Tensor]:
    boxes, scores, valid = candidates
    valid = valid & (boxes[..., 2:] - boxes[..., :2] >= MIN_SIDE).all(-1) & scores.isfinite()
    return boxes.where(valid[..., None], 0), scores.where(valid, -math.inf)


def _best(boxes: Tensor, scores: Tensor, survives: Tensor, count: int) -> ScoredBoxes:
    scores, best = scores.where(survives, -math.inf).topk(min(count, scores.shape[1]))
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

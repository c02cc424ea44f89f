"""Choosing the anchors and regions that a step learns from."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_iou

from handnet.models.boxes import take
from handnet.structures import Batch


class Matches(NamedTuple):
    """A box may be neither positive nor negative."""

    hand: Tensor  # (B, N), the index of the hand that each box overlaps most
    positive: Tensor  # (B, N)
    negative: Tensor  # (B, N)


def match(
    boxes: Tensor, batch: Batch, thresholds: tuple[float, float], keep_best: bool = False
) -> Matches:
    """Label (B, N, 4) boxes by IoU. With `keep_best` each hand's best boxes are positive too."""
    negative_below, positive_from = thresholds
    ious = box_iou(batch.boxes, boxes).nan_to_num()  # (B, G, N); padding has no area
    hand_ious = ious * batch.is_hand[..., None]
    best_iou, best_hand = hand_ious.max(dim=1)
    positive = best_iou >= positive_from
    if keep_best:
        is_best = hand_ious == hand_ious.amax(dim=2, keepdim=True)
        positive |= (is_best & (hand_ious > 0)).any(dim=1)
    labelled = batch.is_hand | batch.is_ignored
    negative = ((ious * labelled[..., None]).amax(dim=1) < negative_below) & ~positive
    return Matches(best_hand, positive, negative)


def sample(matches: Matches, count: int, max_positive: int, lots: Tensor) -> tuple[Tensor, Matches]:
    """Up to `count` boxes per image, positives first, by their uniform `lots` (B, N).

    Returns their indices and their matches. Places that cannot be filled are neither positive
    nor negative.
    """
    total = lots.shape[1]
    luckiest = lots.where(matches.positive, -1).topk(min(max_positive, total)).indices
    positive = torch.zeros_like(matches.positive).scatter(1, luckiest, True) & matches.positive
    priority = (lots + positive).where(positive | matches.negative, -1)
    chosen = priority.topk(min(count, total)).indices
    return chosen, Matches(*(take(t, chosen) for t in (matches.hand, positive, matches.negative)))

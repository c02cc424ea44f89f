"""Choosing the anchors and RoIs that a step learns from."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_iou

from handnet.models.ops.boxes import batched_gather
from handnet.structures import Batch

ANCHORS_PER_HAND = 9
NEARBY, ON_IGNORED = 0.1, 0.3  # IoUs: of an anchor with its hand, of a box with an ignored one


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
    return Matches(best_hand, positive, negative & _is_labelled(best_iou, batch))


def match_best_fitting(anchors: Tensor, predicted: Tensor, batch: Batch) -> Matches:
    """Each hand takes the (B, A, 4) anchors whose own IoU and predicted IoU sum highest.

    So small and large hands get equally many, also where no anchor fits them well.
    """
    given, reached = (box_iou(batch.boxes, boxes).nan_to_num() for boxes in (anchors, predicted))
    is_near = given > (given.amax(dim=2, keepdim=True) / 2).clamp(max=NEARBY)
    fit = (given + reached) * (is_near & batch.is_hand[..., None])  # (B, G, A)
    best = fit.topk(min(ANCHORS_PER_HAND, fit.shape[2])).indices
    wanted = torch.zeros_like(fit, dtype=torch.bool).scatter(2, best, True)
    best_fit, hand = fit.max(dim=1)
    positive = wanted.gather(1, hand[:, None])[:, 0] & (best_fit > 0)
    is_ignored = (reached * batch.is_ignored[..., None]).amax(dim=1) > ON_IGNORED
    is_labelled = _is_labelled((given * batch.is_hand[..., None]).amax(dim=1), batch)
    return Matches(hand, positive, ~positive & ~is_ignored & is_labelled)


def _is_labelled(iou: Tensor, batch: Batch) -> Tensor:
    """Where only some hands are labelled, just the boxes that touch those are known to be wrong."""
    return batch.is_exhaustive[:, None] | (iou > NEARBY)


def sample(
    matches: Matches, count: int, max_positive: int, priorities: Tensor
) -> tuple[Tensor, Matches]:
    """Up to `count` boxes per image, positives first, by their uniform `priorities` (B, N).

    Returns their indices and their matches. Places that cannot be filled are neither positive
    nor negative.
    """
    total = priorities.shape[1]
    luckiest = priorities.where(matches.positive, -1).topk(min(max_positive, total)).indices
    positive = torch.zeros_like(matches.positive).scatter(1, luckiest, True) & matches.positive
    priority = (priorities + positive).where(positive | matches.negative, -1)
    chosen = priority.topk(min(count, total)).indices
    return chosen, Matches(
        *(batched_gather(t, chosen) for t in (matches.hand, positive, matches.negative))
    )

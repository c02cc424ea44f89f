"""Scores that estimate a box's overlap, and the voting on boxes."""

import pytest
import torch
from support import random_batch, tiny_model
from torchvision.ops import box_iou, generalized_box_iou

from handnet.models.heads.rpn import AnchorPredictions
from handnet.models.ops.boxes import ScoredBoxes, overlaps
from handnet.models.ops.matching import ANCHORS_PER_HAND, match_best_fitting
from handnet.models.ops.nms import nms, vote


def grid(side):
    centres = torch.cartesian_prod(*[torch.arange(2.0, 64, 4)] * 2)
    return torch.cat([centres - side / 2, centres + side / 2], dim=1)


def batch_with(*boxes, ignored=()):
    batch = random_batch([len(boxes)])
    is_ignored = torch.tensor([[n in ignored for n in range(len(boxes))]])
    boxes = torch.tensor([boxes], dtype=torch.float)
    return batch._replace(boxes=boxes, is_hand=~is_ignored, is_ignored=is_ignored)


def test_overlaps_equal_torchvisions():
    first, second = random_batch([40, 40]).boxes
    iou, generalised = overlaps(first, second)
    assert (iou == 0).any() and (iou > 0).any()
    torch.testing.assert_close(iou, box_iou(first, second).diag())
    torch.testing.assert_close(generalised, generalized_box_iou(first, second).diag())


def test_a_small_hand_gets_as_many_anchors_as_a_large_one_and_an_ignored_one_none():
    batch = batch_with((3, 3, 12, 12), (30, 30, 62, 62), (40, 2, 56, 18), ignored=[2])
    anchors = grid(16)[None]
    hand, positive, negative = match_best_fitting(anchors, anchors, batch)
    assert hand[positive].bincount().tolist() == [ANCHORS_PER_HAND] * 2
    on_ignored = box_iou(batch.boxes[0, 2:], anchors[0]) > 0.3
    assert on_ignored.any() and torch.equal(negative, ~positive & ~on_ignored)


@pytest.mark.parametrize(("box", "side"), [((30, 30, 33, 33), 16), ((1, 1, 63, 63), 8)])
def test_a_hand_far_from_the_anchors_sizes_is_not_taught_as_background(box, side):
    anchors = grid(side)[None]
    assert match_best_fitting(anchors, anchors, batch_with(box)).positive.sum() == ANCHORS_PER_HAND


def test_a_nearby_anchor_that_predicts_the_hand_well_is_chosen():
    batch, anchors = batch_with((22, 22, 38, 38)), grid(16)[None]
    given = box_iou(batch.boxes[0], anchors[0])[0]
    near, far = ((given > 0.1) & (given < 0.2)).nonzero()[0], given.argmin()
    predicted = anchors.clone()
    predicted[0, near] = predicted[0, far] = batch.boxes[0, 0]
    assert not match_best_fitting(anchors, anchors, batch).positive[0, near]
    positive = match_best_fitting(anchors, predicted, batch).positive[0]
    assert positive[near] and not positive[far]


def test_an_anchors_best_score_is_its_boxs_overlap():
    batch, anchors = batch_with((21, 20, 39, 40)), grid(16)
    positive = match_best_fitting(anchors[None], anchors[None], batch).positive
    overlap = box_iou(batch.boxes[0], anchors)

    def loss(scores):
        predictions = AnchorPredictions(anchors, scores.logit(1e-6), torch.zeros(1, 256, 4))
        return predictions.overlap_losses(batch)[0]

    assert loss(overlap * positive).total == pytest.approx(0, abs=1e-6)
    assert loss(positive.float()).total > 1
    assert loss(overlap).items == ANCHORS_PER_HAND


@pytest.mark.parametrize("shift", [0, -300])
def test_voting_averages_the_agreeing_boxes_by_their_squared_scores(shift):
    boxes = torch.tensor([[[0.0, 0, 20, 20], [2, 0, 22, 20], [7, 0, 27, 20], [1, 1, 21, 21]]])
    logits = torch.tensor([[0.02, 0.01, 0.01, 0.9]]).logit() + shift
    candidates = ScoredBoxes(boxes, logits, torch.tensor([[True, True, True, False]]))
    voted = vote(nms(candidates, 0.45, 4), candidates, 0.6)
    assert voted.boxes.isfinite().all()
    assert voted.boxes[voted.valid].tolist() == [pytest.approx([0.4, 0, 20.4, 20], abs=0.01)]


def test_a_detections_score_joins_both_stages():
    detector = tiny_model("model.scores=overlap")[0].detector.eval().requires_grad_(False)
    detector.rpn.output.weight.zero_(), detector.box_head.output.weight.zero_()
    detector.rpn.output.bias[::5], detector.box_head.output.bias[0] = -3, 1
    hands = detector.detect(random_batch([1]).images, torch.tensor([64.0] * 4)).hands
    assert hands.scores[hands.valid].logit().unique().tolist() == [pytest.approx(-1)]

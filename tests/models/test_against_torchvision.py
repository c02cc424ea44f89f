"""The batched detector parts give what torchvision's per-image ones give."""

import pytest
import torch
import torch.nn.functional as F
from support import random_batch
from torchvision.models.detection._utils import BoxCoder, Matcher
from torchvision.ops import box_iou, roi_align
from torchvision.ops import nms as torchvision_nms

from handnet.config.settings import ModelSettings
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.boxes import ScoredBoxes, decode, encode, with_image_index
from handnet.models.ops.matching import Matches, match, sample
from handnet.models.ops.nms import nms
from handnet.models.ops.roi_align import RoIAlign


@pytest.fixture(params=range(5), autouse=True)
def seed(request):
    torch.manual_seed(request.param)
    return request.param


def random_boxes(*shape):
    corners = torch.rand(*shape, 2) * 30
    return torch.cat([corners, corners + 5 + torch.rand(*shape, 2) * 28], dim=-1)


def test_box_coding():
    boxes, references = random_boxes(2, 40)
    offsets = encode(boxes, references)
    torch.testing.assert_close(offsets, BoxCoder((1, 1, 1, 1)).encode_single(boxes, references))
    torch.testing.assert_close(decode(offsets, references), boxes)


@pytest.mark.parametrize("keep_best", [False, True])
def test_matching(seed, keep_best):
    batch, boxes = random_batch([3, 1, 0], seed), random_boxes(3, 300)
    matches = match(boxes, batch, (0.3, 0.7), keep_best)
    for image in range(2):
        hands = batch.boxes[image, batch.is_hand[image]]
        expected = Matcher(0.7, 0.3, keep_best)(box_iou(hands, boxes[image]))
        assert torch.equal(matches.positive[image], expected >= 0)
        assert torch.equal(matches.negative[image], expected == Matcher.BELOW_LOW_THRESHOLD)
        assert torch.equal(matches.hand[image, expected >= 0], expected[expected >= 0])
    assert matches.negative[2].all() and not matches.positive[2].any()


def test_an_ignored_hand_is_neither_hand_nor_background(seed):
    batch = random_batch([1], seed)
    batch = batch._replace(is_hand=~batch.is_hand, is_ignored=batch.is_hand)
    _, positive, negative = match(batch.boxes, batch, (0.3, 0.7), keep_best=True)
    assert not (positive | negative).any()


def test_sampling_fills_up_with_negatives_and_puts_positives_first():
    kinds = torch.rand(4, 60) * torch.tensor([[0.05], [1], [4], [30]])
    positive, negative = kinds < 0.1, (kinds > 0.2) & (kinds < 0.8)
    chosen, taken = sample(
        Matches(torch.zeros(4, 60), positive, negative), 16, 4, torch.rand(4, 60)
    )
    for image in range(4):
        positives = min(4, positive[image].sum())
        assert taken.positive[image].sum() == taken.positive[image, :positives].sum() == positives
        assert taken.negative[image].sum() == min(16 - positives, negative[image].sum())
        assert positive[image, chosen[image, taken.positive[image]]].all()
        assert len(chosen[image].unique()) == 16


def test_suppression():
    boxes, scores, valid = random_boxes(3, 80), torch.randn(3, 80), torch.rand(3, 80) < 0.7
    valid[2] = False
    kept = nms(ScoredBoxes(boxes, scores, valid), 0.4, 12)
    for image, usable in enumerate(valid):
        expected = torchvision_nms(boxes[image, usable], scores[image, usable], 0.4)[:12]
        assert torch.equal(kept.boxes[image, kept.valid[image]], boxes[image, usable][expected])


def test_pooling_picks_each_regions_level_and_has_the_same_gradient():
    settings = ModelSettings(anchor_scales=1)
    pool = RoIAlign(settings, Anchors.of(settings, (8, 16), (10, 40)))  # the levels meet at 20
    levels = [torch.randn(2, 3, 4 * n, 2 * n, dtype=torch.double).requires_grad_() for n in (2, 1)]
    boxes, expected = random_boxes(2, 9).double() - 12, []  # some reach far over the edge
    for region in with_image_index(boxes):
        level = int((region[3:] - region[1:3]).prod() > 20**2)
        grid = roi_align(levels[level], region[None], 14, 1 / (8 << level), 1, aligned=True)
        expected.append(F.max_pool2d(grid, 2))
    results = pool(levels, boxes), torch.cat(expected)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(r.square().sum(), levels) for r in results))

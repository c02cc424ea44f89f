import pytest
import torch
from scipy import stats

from handnet.models.ops import nms as module
from handnet.models.ops.boxes import ScoredBoxes
from handnet.models.ops.nms import nms, static_nms
from handnet.models.ops.randomness import Purpose, normal, uniform


@pytest.mark.parametrize(("iou", "count"), [(0.7, 20), (0.3, 100), (0.7, 400)])
@pytest.mark.parametrize("chunk", [64, 1024])
def test_static_nms_keeps_what_nms_does(iou, count, chunk, monkeypatch):
    monkeypatch.setattr(module, "CHUNK", chunk)
    torch.manual_seed(0)
    corners, scores = 60 * torch.rand(3, 300, 2), torch.randn(3, 300)
    boxes = torch.cat([corners, corners + 30 * torch.rand(3, 300, 2)], dim=-1)
    candidates = ScoredBoxes(boxes, scores, torch.rand(3, 300) > 0.1)
    expected, kept = nms(candidates, iou, count), static_nms(candidates, iou, count)
    assert torch.equal(kept.scores, expected.scores)
    assert torch.equal(kept.boxes[kept.valid], expected.boxes[expected.valid])


def test_draws_follow_their_distributions_and_are_uncorrelated():
    seeds = torch.arange(4)
    rows = torch.cat([uniform(seeds, purpose, 20_000) for purpose in Purpose])
    assert stats.kstest(rows.flatten(), "uniform").pvalue > 0.01
    assert stats.kstest(normal(seeds, Purpose.LATENT, 50, 100).flatten(), "norm").pvalue > 0.01
    together = torch.cat([rows[:, 1:], rows[:, :-1]])
    assert (together.corrcoef() - torch.eye(len(together))).abs().max() < 0.03


def test_a_crops_draws_depend_on_its_seed_alone():
    alone = uniform(torch.tensor([2**31 - 1]), Purpose.REGIONS, 5)
    assert torch.equal(uniform(torch.tensor([3, 2**31 - 1]), Purpose.REGIONS, 9)[1:, :5], alone)

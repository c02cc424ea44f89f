import math

import numpy as np
import pytest
import torch
from support import NANO, TUNED, detector_of, losses_of, random_batch, tiny_model

from handnet.models.heads.orientation import OUTPUTS, decode_rectangles, orientation_loss
from handnet.models.ops.matching import Matches
from handnet.rectangles import angle_gaps, angles_of, axes_of
from handnet.training.step import Step

ARCHITECTURES = {"recon": TUNED, "msp": ["model.architecture=msp_rfcn"], "nano": NANO}


def loss(outputs, degrees, edges, sides=(30, 10)):
    label = torch.tensor([[[math.radians(degrees), *sides, edges]]])
    batch = random_batch([1])._replace(boxes=torch.tensor([[[0.0, 0, 20, 20]]]), rectangles=label)
    matches = Matches(torch.tensor([[0]]), torch.tensor([[True]]), torch.tensor([[False]]))
    return orientation_loss(outputs, batch, matches)


def fitted(degrees):
    outputs = torch.zeros(1, 1, OUTPUTS, requires_grad=True)
    optimizer = torch.optim.Adam([outputs])
    for step in range(150):
        optimizer.param_groups[0]["lr"] = 0.3 * (1 - step / 150)
        optimizer.zero_grad()
        loss(outputs, degrees, 1).total.backward()
        optimizer.step()
    return outputs.detach()


@pytest.mark.parametrize("degrees", [0, 97, 200, 353])
def test_what_minimises_the_loss_decodes_to_the_label(degrees):
    corners = decode_rectangles(fitted(degrees))[0, 0].numpy()
    assert angle_gaps(angles_of(corners), degrees) < 1
    assert [np.hypot(*axis) for axis in axes_of(corners)] == pytest.approx([1.5, 0.5], abs=0.02)


def test_with_no_heading_the_wrist_may_be_at_any_edge():
    outputs = fitted(40)
    for degrees, sides in ((130, (10, 30)), (220, (30, 10))):
        assert loss(outputs, degrees, 4, sides).total < 0.1 < 3 < loss(outputs, degrees, 1).total
    assert loss(outputs, 85, 4).total > 3
    assert tuple(loss(outputs, 85, 0)) == (0, 0)


@pytest.mark.parametrize("changes", ARCHITECTURES.values(), ids=ARCHITECTURES)
def test_every_architecture_learns_it_and_reports_it(changes):
    model, recipe = tiny_model(*changes, orientation="heading")
    step = Step(model, recipe)
    assert losses_of(step, random_batch([0, 0]))["orientation"] == 0
    assert all(w.grad is not None for w in model.detector.attribute_heads.parameters())
    assert losses_of(step, random_batch([2, 1]))["orientation"] > 1
    record = detector_of(model)(np.zeros((60, 80, 3), np.uint8), 0).to_records()[0]
    assert angle_gaps(angles_of(np.array(record["corners"])), record["angle"]) < 1e-3


def test_rectangles_alone_give_no_angle():
    model, _ = tiny_model(*NANO, orientation="rectangle")
    hands = detector_of(model)(np.zeros((60, 80, 3), np.uint8), 0)
    assert "angle" not in hands.to_records()[0]
    assert (hands.angles, hands[0].angle, len(hands[0].corners)) == (None, None, 4)

import pytest
import torch
from support import random_batch, tiny_model, weights_of

from handnet.training.muon import Muon
from handnet.training.step import Step


@pytest.mark.parametrize("shape", [(24, 8), (8, 24), (12, 4, 3, 3)])
@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_it_follows_pytorchs_on_the_flattened_weight(shape, in_bfloat16):
    torch.manual_seed(0)
    start = torch.randn(shape) / 10
    ours, theirs = (torch.nn.Parameter(w.clone()) for w in (start, start.flatten(1)))
    if ours.ndim == 4:
        ours.data = ours.data.contiguous(memory_format=torch.channels_last)
    group = {"lr": 0.01, "weight_decay": 2.0}
    optimizers = (
        Muon([{"params": [ours], **group}], 0.9, in_bfloat16),
        torch.optim.Muon([theirs], momentum=0.9, adjust_lr_fn="match_rms_adamw", **group),
    )
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimizer in optimizers:
            optimizer.step()
    moved = (theirs - start.flatten(1)).norm()
    assert (ours.flatten(1) - theirs).norm() < 0.05 * moved  # PyTorch's is always in bfloat16


def test_a_dead_units_velocity_reaches_zero_before_its_square_is_subnormal():
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.randn(4, 8))
    optimizer = Muon([{"params": [weight], "lr": 0.01, "weight_decay": 0.0}], 0.5, False)
    for step in range(80):
        weight.grad = torch.randn(4, 8)
        weight.grad[0] *= step == 0
        optimizer.step()
        (velocities,) = optimizer.state[weight]["velocities"]
        assert (velocities[velocities != 0].square() >= torch.finfo().smallest_normal).all()
    assert not velocities[0].any() and velocities[1:].all()


def test_every_weight_learns_from_exactly_one_optimizer():
    model, recipe = tiny_model("pretrain.optimizer.kind=muon", "model.neck=deep")
    step, before = Step(model, recipe), weights_of(model)
    owned = [w for o in step.optimizers.values() for g in o.param_groups for w in g["params"]]
    assert sorted(map(id, owned)) == sorted(map(id, model.parameters()))
    step([random_batch([2, 1])])
    assert model.detector.box_head.hidden[1].weight in step.optimizers["matrices"].state
    moved = {name for name, w in model.named_parameters() if not torch.equal(w, before[name])}
    taught = {name for name, w in model.named_parameters() if w.grad is not None and w.grad.any()}
    assert moved >= taught > {"detector.box_head.output.bias"}

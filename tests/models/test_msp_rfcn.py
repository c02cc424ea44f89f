import math

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from support import ATTRIBUTES, detector_of, losses_of, random_batch, tiny_model, tiny_settings

from handnet import HandDetector
from handnet.config.presets import preset_settings
from handnet.models.msp_rfcn.backbone import L2Norm
from handnet.models.msp_rfcn.model import hardest
from handnet.models.msp_rfcn.ps_roi_head import Maps, _pool, _pool_by_lookup, vote
from handnet.models.msp_rfcn.rpn import bilinear_doubling
from handnet.training.initial_weights import Start, freeze_idle_weights, initial_model
from handnet.training.step import Step

MSP = "model.architecture=msp_rfcn"


def test_pooling_and_voting_worked_out_by_hand():
    """2×2 bins over the pixels 0 to 16, so a bin is 2×2 cells at stride 4 and one at stride 8."""
    fine = torch.zeros(2, 8, 4, 4)  # for each output: top left, top right, bottom left and right
    fine[1, 0] = torch.arange(16.0).view(4, 4)  # its bin holds 0, 1, 4, 5: mean 2.5
    fine[1, 1, :2, :2] = 100  # the top right's map, but outside the top right bin: 0
    fine[1, 2, 2:, :2] = 6  # 6
    fine[1, 3, 3, 3] = 8  # one of its bin's four cells: 2
    fine[1, 4:] = -1  # the second output: -1 in every bin
    coarse = torch.zeros(2, 8, 2, 2)
    coarse[1, 1] = torch.tensor([[50, 4], [50, 50]])  # its bin's one cell: 4
    boxes = torch.tensor([0.0, 0, 16, 16]).expand(2, 1, 4)
    assert vote([fine], (4,), boxes, 2, samples=2)[:, 0].tolist() == [[0, 0], [10.5 / 4, -1]]
    # One sample, at each bin's centre, gives the same on the fine level.
    both = vote([fine, coarse], (4, 8), boxes, 2, samples=1)
    assert both[:, 0].tolist() == [[0, 0], [14.5 / 4, -1]]


def test_maps_are_a_1x1_convolution():
    maps, level = Maps(3, 8), torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(
        maps(level), F.conv2d(level, maps.weight[..., None, None], maps.bias)
    )


def test_upsampling_starts_as_bilinear():
    level = torch.randn(1, 3, 5, 6)
    doubled = bilinear_doubling(3)(level), F.interpolate(level, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(*(each[..., 1:-1, 1:-1] for each in doubled))


def test_each_cell_is_normalised_then_scaled():
    norm = L2Norm(2)
    norm.scale.data = torch.tensor([10.0, 20.0])
    cells = torch.tensor([[3.0, 300, 0], [4, -400, 0]]).view(1, 2, 1, 3)
    torch.testing.assert_close(norm(cells)[0, :, 0], torch.tensor([[6.0, 6, 0], [16, -16, 0]]))


def test_mining_takes_each_crops_hardest_usable_regions():
    losses = torch.tensor([[0.1, 9, 0.5, 0.3], [0, 7, 8, 9]])
    usable = torch.tensor([[1, 0, 1, 1], [1, 0, 0, 0]]).bool()
    assert hardest(losses, usable, 2).int().tolist() == [[0, 0, 1, 1], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("backbone", "pyramid", "shapes"),
    [
        ("resnet18", True, [(128, 16), (256, 8), (512, 4)]),
        ("resnet18", False, [(512, 4)]),
        ("vgg16", True, [(256, 16), (512, 8), (512, 4)]),
        ("resnet101", True, [(512, 16), (1024, 8), (2048, 4)]),
    ],
)
def test_the_levels_are_c3_c4_and_c5_at_their_own_strides(backbone, pyramid, shapes):
    with torch.device("meta"):
        model, _ = tiny_model(MSP, f"model.backbone={backbone}", f"model.pyramid={pyramid}")
        backbone, images = model.detector.backbone, torch.zeros(1, 3, 64, 64)
        stages = backbone.body(images)  # before any resampling
    assert [stages[stage].shape[1:3] for stage in backbone.stages] == shapes
    assert len(list(backbone.norms.parameters())) == 3 * pyramid


def test_every_level_adds_to_the_proposals_on_the_finest_grid():
    detector = tiny_model(MSP)[0].detector
    levels = [
        level.detach().requires_grad_() for level in detector.backbone(torch.rand(1, 3, 64, 64))
    ]
    anchors, logits, _ = detector.rpn(levels)
    assert len(anchors) == logits.shape[1] == 16 * 16 * 9
    assert all(gradient.any() for gradient in torch.autograd.grad(logits.sum(), levels))


@pytest.mark.parametrize("pyramid", [True, False])
@pytest.mark.parametrize("hands", [[2, 1], [0, 0]])
def test_every_weight_takes_part_in_a_step_and_a_saved_model_detects(tmp_path, pyramid, hands):
    model, recipe = tiny_model(MSP, f"model.pyramid={pyramid}")
    freeze_idle_weights(model, recipe)
    losses = losses_of(Step(model, recipe), random_batch(hands))
    terms = {"rpn_objectness", "rpn_box", "classification", "box", "attribute_side", "total"}
    assert losses.keys() == terms and all(map(math.isfinite, losses.values()))
    assert all(weight.grad is not None for weight in model.parameters())  # or DDP would wait
    model.save(tmp_path)
    image = Image.effect_noise((130, 70), 50)
    found = HandDetector.load(tmp_path)(image, threshold=0).to_records()
    assert found and found == detector_of(model)(image, threshold=0).to_records()


def test_weights_for_terms_that_it_lacks_get_one_notice():
    def notices(*overrides):
        settings = tiny_settings(*overrides)
        return Start.load(settings.model).notices(settings.model, settings.pretrain, {})

    (notice,) = notices(MSP, "pretrain.loss.kl=0")
    assert "msp_rfcn has no term for loss.reconstruction, loss.adversarial," in notice
    assert notices() == []


def test_frozen_stages_are_the_first_ones():
    model, recipe = tiny_model(MSP, "pretrain.optimizer.frozen_stages=2")
    freeze_idle_weights(model, recipe)
    weights = model.detector.backbone.body.named_parameters()
    learning = {name.partition(".")[0] for name, weight in weights if weight.requires_grad}
    assert learning == {"layer2", "layer3", "layer4"}


@pytest.mark.slow
@pytest.mark.parametrize("backbone", ["resnet101.tv_in1k", "vgg16.tv_in1k"])
def test_the_papers_preset_takes_steps_on_both_backbones(backbone):
    settings = preset_settings("msp-rfcn", ["model.pretrained=false", f"model.backbone={backbone}"])
    model = initial_model(settings.model, settings.pretrain, ATTRIBUTES, seed=0)
    step, batch = Step(model, settings.pretrain), random_batch([2])
    before = model.detector.score_head.maps[0].weight.clone()
    assert all(math.isfinite(losses_of(step, batch)["total"]) for _ in range(2))
    assert not torch.equal(before, model.detector.score_head.maps[0].weight)


def test_a_gpus_lookup_equals_torchvisions_pooling():
    torch.manual_seed(0)
    maps, corners = torch.randn(3, 2 * 9, 11, 14), 12 * torch.rand(3, 5, 2) - 2
    boxes = torch.cat([corners, corners + 1 + 6 * torch.rand(3, 5, 2)], dim=-1)
    torch.testing.assert_close(_pool_by_lookup(maps, boxes, 3, 2), _pool(maps, boxes, 3, 2))

import math

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from support import ATTRIBUTES, detector_of, losses_of, random_batch, tiny_model, tiny_settings
from torchvision.ops import ps_roi_align

from handnet import HandDetector
from handnet.config.presets import preset_settings
from handnet.models.msp_rfcn.backbone import L2Norm
from handnet.models.msp_rfcn.model import hardest
from handnet.models.msp_rfcn.ps_roi_head import PSRoIHead, vote
from handnet.models.msp_rfcn.rpn import bilinear_doubling
from handnet.training.initial_weights import Start, freeze_idle_weights, initial_model
from handnet.training.step import Step

MSP = "model.architecture=msp_rfcn"


def test_pooling_and_voting_worked_out_by_hand():
    """2×2 bins of 2×2 cells."""
    maps = torch.zeros(2, 8, 4, 4)  # for each output: top left, top right, bottom left and right
    maps[1, 0] = torch.arange(16.0).view(4, 4)  # its bin holds 0, 1, 4, 5: mean 2.5
    maps[1, 1, :2, :2] = 100  # the top right's map, but outside the top right bin: 0
    maps[1, 2, 2:, :2] = 6  # 6
    maps[1, 3, 3, 3] = 8  # one of its bin's four cells: 2
    maps[1, 4:] = -1  # the second output: -1 in every bin
    boxes = torch.tensor([0.0, 0, 4, 4]).expand(2, 1, 4)
    for samples in (1, 2):  # one, at each bin's centre, gives the same
        votes = vote(maps.permute(0, 2, 3, 1), boxes, 2, samples)
        assert votes[:, 0].tolist() == [[0, 0], [10.5 / 4, -1]]


@pytest.mark.parametrize(("bins", "samples"), [(1, 1), (3, 2), (7, 3)])
def test_a_head_sums_torchvisions_pooling_over_levels_also_beyond_the_border(bins, samples):
    torch.manual_seed(bins)
    sizes = f"model.region_size={bins}", f"model.region_samples={samples}", "model.head_width=6"
    head = PSRoIHead(tiny_settings(*sizes).model, (4, 8), outputs=2).double()
    levels = [torch.randn(3, 6, 10 // n, 14 // n).double() for n in (1, 2)]
    corners = 64 * torch.rand(3, 20, 2).double() - 12
    boxes = torch.cat([corners, corners + 30 * torch.rand(3, 20, 2)], dim=-1)
    maps = [
        F.conv2d(level, layer.weight[..., None, None], layer.bias)
        for level, layer in zip(levels, head.maps, strict=True)
    ]
    pooled = sum(
        ps_roi_align(own, [*boxes], bins, 1 / stride, samples)
        for own, stride in zip(maps, (4, 8), strict=True)
    )
    torch.testing.assert_close(head(levels, boxes).flatten(0, 1), bins * pooled.mean(dim=(2, 3)))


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
    ("backbone", "change", "shapes"),
    [
        ("resnet18", "pyramid=true", [(128, 16), (256, 8), (512, 4)]),
        ("resnet18", "pyramid=false", [(512, 4)]),
        ("resnet18", "finest_stride=8", [(128, 8), (256, 4), (512, 2)]),
        ("mobilenetv3_large_100", "finest_stride=8", [(40, 8), (112, 4), (960, 2)]),
        ("vgg16", "pyramid=true", [(256, 16), (512, 8), (512, 4)]),
        ("resnet101", "pyramid=true", [(512, 16), (1024, 8), (2048, 4)]),
    ],
)
def test_the_levels_are_c3_c4_and_c5_at_their_own_strides(backbone, change, shapes):
    with torch.device("meta"):
        model, _ = tiny_model(MSP, f"model.backbone={backbone}", f"model.{change}")
        backbone, images = model.detector.backbone, torch.zeros(1, 3, 64, 64)
        stages = backbone.body(images)  # before any resampling
    assert [stages[stage].shape[1:3] for stage in backbone.stages] == shapes
    assert len(list(backbone.norms.parameters())) == 3 * (change != "pyramid=false")


def test_every_level_adds_to_the_proposals_on_the_finest_grid():
    detector = tiny_model(MSP)[0].detector
    levels = [
        level.detach().requires_grad_() for level in detector.backbone(torch.rand(1, 3, 64, 64))
    ]
    anchors, logits, _ = detector.rpn(levels)
    assert len(anchors) == logits.shape[1] == 16 * 16 * 9
    assert all(gradient.any() for gradient in torch.autograd.grad(logits.sum(), levels))


@pytest.mark.parametrize("change", ["pyramid=true", "pyramid=false", "finest_stride=8"])
@pytest.mark.parametrize("hands", [[2, 1], [0, 0]])
def test_every_weight_takes_part_in_a_step_and_a_saved_model_detects(tmp_path, change, hands):
    model, recipe = tiny_model(MSP, f"model.{change}")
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

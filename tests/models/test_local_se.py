import copy

import pytest
import torch
from support import LOCAL_SE, tiny_model

from handnet.models.backbones.local_se import LocalSE, SqueezeExcite
from handnet.models.hand_model import HandModel


def blocks(window, stride):
    """A plain one and a local one, with the same weights."""
    torch.manual_seed(0)
    local = copy.deepcopy(plain := SqueezeExcite(8))
    local.__class__, local.window, local.stride = LocalSE, window, stride
    return plain, local


def test_a_crop_gets_the_very_features_of_a_plain_model_and_a_larger_image_does_not():
    local, plain = (
        tiny_model(*LOCAL_SE, *more)[0] for more in ([], ["pretrain.detection.se_window=null"])
    )
    for size, is_same in (((64, 64), True), ((32, 64), True), ((64, 96), False)):
        images = torch.rand(2, 3, *size) * torch.linspace(0, 1, size[1])
        ours, theirs = (model.eval().detector.backbone(images)[-1] for model in (local, plain))
        assert torch.equal(ours, theirs) == is_same


def test_a_saved_model_knows_each_blocks_stride(tmp_path):
    tiny_model(*LOCAL_SE, "model.backbone=mobilenetv3_large_100")[0].save(tmp_path)
    found = [m for m in HandModel.load(tmp_path).modules() if isinstance(m, SqueezeExcite)]
    assert [(m.window, m.stride) for m in found] == [(64, s) for s in (8, 8, 8, 16, 16, 32, 32, 32)]


@pytest.mark.parametrize("size", [(12, 40), (4, 28), (32, 16)])
def test_a_corner_that_lies_in_one_window_is_gated_as_that_crop_would_be(size):
    plain, local = blocks(window=96, stride=8)
    level = torch.randn(2, 8, *size) + torch.linspace(-3, 3, size[1])
    whole = local(level)
    torch.testing.assert_close(whole[..., :4, :4], plain(level[..., :12, :12])[..., :4, :4])
    torch.testing.assert_close(whole[..., -4:, -4:], plain(level[..., -12:, -12:])[..., -4:, -4:])
    assert not torch.allclose(whole, plain(level), atol=1e-2)


def test_where_all_windows_have_one_mean_it_is_plain_se():
    plain, local = blocks(window=224, stride=16)
    level = torch.randn(2, 8, 2, 2).repeat(1, 1, 15, 20)
    torch.testing.assert_close(local(level), plain(level))

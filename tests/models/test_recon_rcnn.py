import math

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from support import (
    ATTRIBUTES,
    TUNED,
    detector_of,
    losses_of,
    random_batch,
    same_weights,
    tiny_model,
    tiny_settings,
    weights_of,
)
from torch import nn

from handnet.config.presets import preset_settings
from handnet.config.settings import ModelSettings
from handnet.errors import HandnetError
from handnet.models.hand_model import HandModel
from handnet.models.model_config import ModelConfig
from handnet.models.ops.anchors import Anchors
from handnet.models.recon_rcnn.discriminator import adversarial_loss
from handnet.models.recon_rcnn.vae import cut_patches
from handnet.training.initial_weights import Start, freeze_idle_weights, initial_model
from handnet.training.step import Step
from handnet.utils.files import write_text


def has_gradient(module):
    return any(w.grad is not None and w.grad.abs().sum() > 0 for w in module.parameters())


@pytest.mark.parametrize("name", ["reconstruction", "kl", "adversarial"])
def test_the_generative_losses_reach_the_backbone(name):
    model, recipe = tiny_model()
    terms, patches, _ = model.detector(random_batch([2, 1]), recipe)
    terms["adversarial"] = adversarial_loss(model.discriminator, patches)
    terms[name].total.backward()
    assert has_gradient(model.detector.backbone.body.conv1)
    assert not has_gradient(model.detector.box_head) and not has_gradient(model.discriminator)


def test_detection_runs_neither_decoder_nor_discriminator():
    model, _ = tiny_model()
    ran = set()
    for name, module in model.named_modules():
        module.register_forward_hook(lambda *_, name=name: ran.add(name))
    detector_of(model)(Image.new("RGB", (80, 60)))
    assert "detector.box_head" in ran
    assert not [name for name in ran if "decoder" in name or "discriminator" in name]


def test_the_decoder_reads_the_box_heads_features_and_aims_at_the_true_box():
    model, recipe = tiny_model("pretrain.sampling.region_iou=[0.2, 0.2]")
    inputs, batch = {}, random_batch([1])
    for part in (model.detector.box_head, model.detector.decoder):
        part.register_forward_pre_hook(lambda module, given: inputs.update({module: given[0]}))
    terms, (real, fake, is_hand), _ = model.detector(batch, recipe)
    read, decoded = inputs.values()
    assert len(read) > len(decoded) and torch.equal(read[: len(decoded)], decoded)
    true_patch = cut_patches(batch.images / 255, batch.boxes)
    assert is_hand.sum() > 1 and (real[is_hand] == true_patch).all()
    mean = terms["reconstruction"].total / terms["reconstruction"].items
    torch.testing.assert_close(mean, nn.functional.mse_loss(fake[is_hand], real[is_hand]))


def test_with_few_patches_the_decoder_reads_the_regions_that_fit_best():
    loose = "region_iou=[0.2, 0.2]", "positive_share=1", "regions=64", "patches=2"
    model, recipe = tiny_model(*(f"pretrain.sampling.{setting}" for setting in loose))
    detector, batch, decoded = model.detector, random_batch([2, 0]), []
    detector.decoder.register_forward_pre_hook(lambda _, given: decoded.append(given[0]))
    real, _, is_hand = detector(batch, recipe).patches
    assert is_hand.tolist() == [True, True, False, False]
    images = batch.images / 255
    true_patches = cut_patches(images, batch.boxes)[:2]
    order = [0, 1] if torch.equal(real[0], true_patches[0]) else [1, 0]
    assert torch.equal(real[order], true_patches)
    at_true_boxes = detector.pool(detector.backbone(images), batch.boxes)[:2]
    torch.testing.assert_close(decoded[0][order], at_true_boxes)


def test_the_code_has_the_papers_deviation():
    decoder = tiny_model()[0].detector.decoder
    nn.init.constant_(decoder.sigma.bias, math.log(3))
    pooled, noise, codes = torch.randn(2, 8, 7, 7), torch.randn(2, 4, 7, 7), []
    decoder.layers.register_forward_pre_hook(lambda _, given: codes.append(given[0]))
    _, divergence = decoder(pooled, noise)
    torch.testing.assert_close(codes[0], decoder.mu(pooled) + 1.5 * noise)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(decoder.mu(pooled), 1.5), normal(0, 1))
    torch.testing.assert_close(divergence, expected.mean(dim=(1, 2, 3)))


def test_anchors_are_centred_on_their_cells():
    settings = ModelSettings(anchor_scales=1, anchor_ratios=(1, 4))
    anchors = Anchors.of(settings, (8, 16), (10, 40))(
        [torch.zeros(1, 1, 2, 4), torch.zeros(1, 1, 1, 2)]
    )
    assert anchors[2:4].tolist() == [[7, -1, 17, 9], [9.5, -6, 14.5, 14]]
    assert anchors[-2].tolist() == [4, -12, 44, 28]


@pytest.mark.parametrize(
    ("override", "absent"),
    [
        ("seed=0", set()),
        ("pretrain.loss.adversarial=0", {"adversarial", "discriminator"}),
        (
            "pretrain.loss.reconstruction=0",
            {"adversarial", "discriminator", "reconstruction", "kl"},
        ),
        ("model.pyramid=false", set()),
        ("model.region_size=14", set()),
        ("model.scores=overlap", set()),
    ],
)
@pytest.mark.parametrize("hands", [[2, 0], [0, 0]])
def test_the_papers_rows_come_from_one_model(override, absent, hands):
    model, recipe = tiny_model(override)
    losses = losses_of(Step(model, recipe), random_batch(hands))
    everything = {*model.detector.loss_weights(recipe.loss), "discriminator", "total"}
    assert losses.keys() == everything - absent
    assert all(math.isfinite(value) for value in losses.values())


@pytest.mark.parametrize(
    "backbone",
    ["mobilenetv3_small_050", "test_convnext", "test_vit", "swin_tiny_patch4_window7_224"],
)
@pytest.mark.parametrize("changes", [[], TUNED], ids=["plain", "tuned"])
def test_other_families_of_backbone_train_and_detect_at_any_size(backbone, changes):
    model, recipe = tiny_model(f"model.backbone={backbone}", *changes)
    freeze_idle_weights(model, recipe)
    Step(model, recipe)([random_batch([1])])
    assert all(w.grad is not None for w in model.parameters() if w.requires_grad)
    assert len(detector_of(model)(Image.new("RGB", (130, 70)), threshold=0)) > 0


def test_a_transformer_ends_at_its_last_stage_and_is_frozen_up_to_its_first():
    changes = "model.stages=[0, 2]", "pretrain.optimizer.frozen_stages=1", *TUNED
    model, recipe = tiny_model("model.backbone=vit_small_patch14_dinov2", *changes)
    freeze_idle_weights(model, recipe)
    backbone = model.detector.backbone
    assert [b.mlp.fc1.weight.requires_grad for b in backbone.body.model.blocks] == [0, 1, 1]
    assert [level.shape[2:] for level in backbone(torch.rand(1, 3, 64, 96))] == [(8, 12), (4, 6)]


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit", "mobilenetv3_small_050"])
def test_a_stage_that_the_backbone_lacks_is_refused(backbone):
    with pytest.raises(HandnetError, match="has fewer stages"):
        tiny_model(f"model.backbone={backbone}", "model.stages=[1, 30]")


def test_pretrained_batch_norm_keeps_its_statistics_and_loads_in_any_mode(tmp_path):
    settings = tiny_settings("model.pretrained=true")
    parts = {"detection": settings.pretrain.detection, "decoder": True, "discriminator": True}
    model = HandModel(ModelConfig(model=settings.model, **parts)).train()
    before = {name: buffer.clone() for name, buffer in model.named_buffers()}
    Step(model, settings.pretrain)([random_batch([1, 1])])
    assert any("running_mean" in name for name in before)
    model.save(tmp_path)
    with torch.inference_mode():
        assert same_weights(before, dict(HandModel.load(tmp_path).named_buffers()))


def test_weights_that_cannot_be_had_stop_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(HandnetError, match="cannot get the pretrained weights"):
        tiny_model("model.backbone=test_resnet.r160_in1k", "model.pretrained=true")


def test_every_pretrained_weight_reaches_the_backbone(monkeypatch, tmp_path):
    name, published = "test_resnet.r160_in1k", timm.create_model("test_resnet")
    cached = tmp_path / f"models--timm--{name}"
    write_text(cached / "refs/main", "0" * 40)
    (snapshot := cached / "snapshots" / ("0" * 40)).mkdir(parents=True)
    save_file(published.state_dict(), snapshot / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model, _ = tiny_model(f"model.backbone={name}", "model.pretrained=true")
    body = weights_of(model.detector.backbone.body)
    assert same_weights(body, {key: published.state_dict()[key] for key in body})


def test_a_starting_models_structure_wins_and_missing_parts_start_fresh(tmp_path):
    previous, _ = tiny_model("pretrain.loss.reconstruction=0", "seed=5")
    previous.save(tmp_path)
    settings = tiny_settings("model.channels=24", "finetune.detection.image_size=128")
    model = initial_model(
        settings.model, settings.finetune, ATTRIBUTES, 0, Start.load(settings.model, tmp_path)
    )
    assert (model.config.model.channels, model.config.detection.image_size) == (8, 128)
    assert model.detector.decoder is not None and model.discriminator is not None
    kept = weights_of(previous)
    assert same_weights(kept, {name: model.state_dict()[name] for name in kept})


@pytest.mark.slow
def test_the_paper_preset_takes_steps_on_resnet_101():
    settings = preset_settings("paper", ["model.pretrained=false"])
    model = initial_model(settings.model, settings.pretrain, {}, seed=0)
    assert len(model.detector.backbone.body.layer3) == 23
    step, batch = Step(model, settings.pretrain), random_batch([2])
    first, *_, last = (losses_of(step, batch)["total"] for _ in range(4))
    assert last < first


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["cpu", "cpu-long", "gpu"])
def test_a_tuned_preset_teaches_every_weight_that_it_leaves_unfrozen(preset):
    settings = preset_settings(preset, ["model.pretrained=false"])
    model = initial_model(settings.model, settings.pretrain, {}, seed=0)
    freeze_idle_weights(model, settings.pretrain)
    terms = model.detector(random_batch([2]), settings.pretrain).terms
    sum(term.total for term in terms.values()).backward()
    assert all(w.grad.isfinite().all() for w in model.parameters() if w.requires_grad)
    assert has_gradient(model.detector.backbone.body)


@pytest.mark.parametrize("bias", [-200, 40])
def test_a_sure_model_ranks_its_boxes_as_a_doubtful_one_does(bias):
    detector = tiny_model()[0].detector.eval().requires_grad_(False)
    detector.box_head.output.weight[0] *= 1000
    images, size = random_batch([1]).images, torch.tensor([64.0] * 4)
    doubtful = detector.detect(images, size).hands
    detector.box_head.output.bias[0] += bias
    sure = detector.detect(images, size).hands
    assert sure.scores[sure.valid].unique().tolist() == [float(bias > 0)]
    assert torch.equal(sure.boxes[sure.valid], doubtful.boxes[doubtful.valid])

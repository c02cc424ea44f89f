"""The model that a phase begins with."""

from pathlib import Path

import torch

from handnet.config import ModelSettings, Recipe
from handnet.models.hand_model import HandModel, ModelConfig


def initial_model(
    settings: ModelSettings, recipe: Recipe, seed: int, start: Path | None = None
) -> HandModel:
    """A starting model's structure wins over `settings`; parts that it lacks start fresh."""
    previous = HandModel.load(start) if start else None
    torch.manual_seed(seed)
    decoder = recipe.loss.reconstruction > 0
    config = ModelConfig(
        model=previous.config.model if previous else settings,
        detection=recipe.detection,
        decoder=decoder,
        discriminator=decoder and recipe.loss.adversarial > 0,
    )
    model = HandModel(config)
    if previous:
        model.load_state_dict(previous.state_dict(), strict=False)
    elif settings.pretrained:
        model.detector.backbone.load_pretrained()
    return model


def freeze_idle_weights(model: HandModel, recipe: Recipe) -> None:
    """Freeze what cannot learn, such as stages past the last stride: DDP would wait for it."""
    backbone = model.detector.backbone
    if recipe.optimizer.backbone_factor == 0:
        backbone.body.requires_grad_(False)
    size = recipe.augment.crop_size
    levels = backbone(backbone.mean.new_zeros(1, 3, size, size))
    torch.stack([level.sum() for level in levels]).sum().backward()
    for weight in backbone.parameters():
        weight.requires_grad_(weight.grad is not None)
    backbone.zero_grad()

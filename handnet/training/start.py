"""The model that a phase begins with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from handnet.config import ModelSettings, Recipe
from handnet.models.backbone import check_backbone_name, pretrained_weights
from handnet.models.hand_model import HandModel, ModelConfig


@dataclass(frozen=True)
class Start:
    """The weights that a run inherits. Workers are handed them, and so need no hub or registry."""

    structure: ModelSettings | None  # a starting model's
    weights: dict[str, torch.Tensor]

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path | None = None) -> Self:
        """From a model folder, or else from the backbone alone."""
        if folder:
            previous = HandModel.load(folder)
            return cls(previous.config.model, previous.state_dict())
        check_backbone_name(settings.backbone)
        body = pretrained_weights(settings.backbone) if settings.pretrained else {}
        return cls(None, {f"detector.backbone.body.{name}": w for name, w in body.items()})


def initial_model(
    settings: ModelSettings, recipe: Recipe, seed: int, start: Start | None = None
) -> HandModel:
    """A starting model's structure wins over `settings`; parts that it lacks start fresh."""
    start = start or Start.load(settings)
    torch.manual_seed(seed)
    decoder = recipe.loss.reconstruction > 0
    config = ModelConfig(
        model=start.structure or settings,
        detection=recipe.detection,
        decoder=decoder,
        discriminator=decoder and recipe.loss.adversarial > 0,
    )
    model = HandModel(config)
    model.load_state_dict(start.weights, strict=False)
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

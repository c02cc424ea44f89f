"""Optimisers and the learning-rate schedule."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from handnet.config.settings import OptimizerSettings, Recipe
from handnet.training.muon import Muon, is_matrix


def detector_optimizers(
    detector: nn.Module, settings: OptimizerSettings, mixed_precision: bool
) -> dict[str, Optimizer]:
    """Each has its own weights."""
    weights = {name: w for name, w in detector.named_parameters() if w.requires_grad}
    if settings.kind == "sgd":
        return {"detector": SGD(_groups(weights, settings), momentum=settings.momentum, fused=True)}
    optimizers: dict[str, Optimizer] = {}
    if settings.kind == "muon":
        matrices = {name: weights.pop(name) for name in list(weights) if is_matrix(weights[name])}
        optimizers["matrices"] = Muon(
            _groups(matrices, settings), settings.momentum, mixed_precision
        )
    rest = AdamW(_groups(weights, settings), betas=(settings.momentum, 0.999), **_fused(detector))
    return optimizers | {"detector": rest}


def _groups(weights: dict[str, nn.Parameter], settings: OptimizerSettings) -> list[dict[str, Any]]:
    """Biases and norms' scales are not decayed."""
    return [
        {
            "params": [
                weight
                for name, weight in weights.items()
                if name.startswith("backbone.body.") == is_backbone and (weight.ndim > 1) == decays
            ],
            "lr": settings.learning_rate * (settings.backbone_factor if is_backbone else 1),
            "weight_decay": settings.weight_decay if decays else 0.0,
        }
        for is_backbone in (False, True)
        for decays in (True, False)
    ]


def discriminator_optimizer(discriminator: nn.Module, settings: OptimizerSettings) -> Optimizer:
    """Adam with little momentum, as is usual for GANs, whatever the detector uses."""
    rate, betas = settings.discriminator_rate, (0.5, 0.999)
    return Adam(discriminator.parameters(), rate, betas, **_fused(discriminator))


def _fused(module: nn.Module) -> dict[str, Any]:
    return {"fused": True, "capturable": next(module.parameters()).is_cuda}


class LearningRates:
    """Every group's, in one tensor on the device, where a CUDA graph can read them."""

    def __init__(self, optimizers: Iterable[Optimizer], device: torch.device) -> None:
        self.optimizers = list(optimizers)
        self.full = torch.tensor([group["lr"] for group in self._groups], device=device)
        self.now = self.full.clone()

    def scale(self, factor: float) -> None:
        torch.mul(self.full, factor, out=self.now)
        for group, rate in zip(self._groups, self.now, strict=True):
            group["lr"] = rate

    @property
    def _groups(self) -> list[dict[str, Any]]:
        """Loading a checkpoint replaces them."""
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]


def lr_factor(step: int, recipe: Recipe, steps_per_epoch: int) -> float:
    """The fraction of the full learning rate at a step, counted from 0."""
    schedule = recipe.schedule
    warmup = min(1.0, (step + 1) / (schedule.warmup_steps + 1))
    if schedule.kind == "step":
        return warmup * schedule.decay ** (step // (schedule.step_epochs * steps_per_epoch))
    return warmup * (1 + math.cos(math.pi * step / (recipe.epochs * steps_per_epoch))) / 2

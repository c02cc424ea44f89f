"""Optimisers and the learning-rate schedule."""

import math

from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from handnet.config import OptimizerSettings, Recipe


def detector_optimizer(detector: nn.Module, settings: OptimizerSettings) -> Optimizer:
    """Its first group runs at the full rate. Biases and norms' scales are not decayed."""
    groups = [
        {
            "params": [
                weight
                for name, weight in detector.named_parameters()
                if weight.requires_grad
                and name.startswith("backbone.body.") == is_backbone
                and (weight.ndim > 1) == decays
            ],
            "lr": settings.learning_rate * (settings.backbone_factor if is_backbone else 1),
            "weight_decay": settings.weight_decay if decays else 0.0,
        }
        for is_backbone in (False, True)
        for decays in (True, False)
    ]
    if settings.kind == "sgd":
        return SGD(groups, momentum=settings.momentum, fused=True)
    return AdamW(groups, betas=(settings.momentum, 0.999), fused=True)


def discriminator_optimizer(discriminator: nn.Module, settings: OptimizerSettings) -> Optimizer:
    """Adam with little momentum, as is usual for GANs, whatever the detector uses."""
    return Adam(discriminator.parameters(), settings.discriminator_rate, (0.5, 0.999), fused=True)


def rate_factor(step: int, recipe: Recipe, steps_per_epoch: int) -> float:
    """The share of the full learning rate at a step, counted from 0."""
    schedule = recipe.schedule
    warmup = min(1.0, (step + 1) / (schedule.warmup_steps + 1))
    if schedule.kind == "step":
        return warmup * schedule.decay ** (step // (schedule.step_epochs * steps_per_epoch))
    return warmup * (1 + math.cos(math.pi * step / (recipe.epochs * steps_per_epoch))) / 2

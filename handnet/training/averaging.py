"""The moving average of a model's weights, which is what is validated and kept."""

import copy

import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from handnet.models.hand_model import HandModel

WARM_UP_POWER = 0.75


class WeightAverage:
    """It pairs the weights that learn once. timm's lists all weights and buffers at every step."""

    def __init__(self, model: HandModel, decay: float) -> None:
        self.model, self.decay = copy.deepcopy(model).eval(), decay
        self.own, self.followed = (
            [weight for weight in each.parameters() if weight.requires_grad]
            for each in (self.model, model)
        )

    @torch.no_grad()
    def update(self, step: int) -> None:
        """Steps count from 1. The decay rises, so that first weights hold no short run back."""
        decay = min(self.decay, 1 - step**-WARM_UP_POWER)
        get_ema_multi_avg_fn(decay)(self.own, self.followed, None)

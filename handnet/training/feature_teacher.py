"""The teacher's features, which the decoder reconstructs in place of pixels."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handnet.models.backbones.fuse_bn import PROBE_SIZE, fold_once
from handnet.models.hand_model import HandModel
from handnet.models.model_config import ModelConfig
from handnet.models.ops.losses import full_precision


class FeatureTeacher(nn.Module):
    """It sees every crop: features cached for a picture would not follow the augmentation."""

    def __init__(self, model: HandModel) -> None:
        super().__init__()
        self.backbone = model.detector.backbone.eval().requires_grad_(False)
        fold_once(self.backbone)

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        """Its finest level. Each channel is standardised, so that λ suits any teacher."""
        level = self.backbone(images.to(self.backbone.mean.dtype) / 255)[0]
        return F.group_norm(full_precision(level), level.shape[1])


class SavedTeacher(NamedTuple):
    """As it travels to a worker."""

    config: ModelConfig
    weights: dict[str, Tensor]

    def build(self) -> FeatureTeacher:
        (model := HandModel(self.config)).load_state_dict(self.weights)
        return FeatureTeacher(model)

    @property
    def channels(self) -> int:
        return self.build()(torch.zeros(1, 3, PROBE_SIZE, PROBE_SIZE)).shape[1]

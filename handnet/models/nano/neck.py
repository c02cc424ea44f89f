"""A top-down neck of plain convolutions, which runtimes fuse, vectorise and quantise best."""

import torch.nn.functional as F
from torch import Tensor, nn

from handnet.config.settings import ModelSettings
from handnet.models.backbones.conv import Conv
from handnet.models.backbones.timm_backbone import Backbone, create_body

STRIDES = (8, 16, 32)


class LightNeck(Backbone):
    """The finest level has three quarters of all cells, and so half the channels."""

    def __init__(self, settings: ModelSettings) -> None:
        body = create_body(settings.backbone)
        super().__init__(settings, body, body.feature_info.reduction(), STRIDES)
        fine, wide = max(1, settings.channels // 2), settings.channels
        self.channels = fine, wide, wide
        pairs = zip(self.widths, self.channels, strict=True)
        self.laterals = nn.ModuleList(Conv(width, channels, 1) for width, channels in pairs)
        self.narrow = Conv(wide, fine, 1)
        self.blocks = nn.ModuleList(map(Block, self.channels))

    def forward(self, images: Tensor) -> list[Tensor]:
        stages = zip(self.laterals, super().forward(images), strict=True)
        fine, middle, top = (lateral(stage) for lateral, stage in stages)
        top = self.blocks[2](top)
        middle = self.blocks[1](middle + _doubled(top))
        return [self.blocks[0](fine + _doubled(self.narrow(middle))), middle, top]


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (Conv(channels, channels, 3, padding=1) for _ in range(2))

    def forward(self, level: Tensor) -> Tensor:
        return (level + self.second(self.first(level).relu())).relu()


def _doubled(level: Tensor) -> Tensor:
    return F.interpolate(level, scale_factor=2.0)

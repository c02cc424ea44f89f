"""Position-sensitive maps, and the vote that a region takes on them."""

import torch
from torch import Tensor, nn
from torchvision.ops import ps_roi_align

from handnet.config import ModelSettings
from handnet.models.losses import full_precision


def vote(
    maps: list[Tensor], strides: tuple[int, ...], regions: Tensor, bins: int, samples: int
) -> Tensor:
    """(N, outputs) from each level's (B, outputs × bins², H, W) maps.

    Each of a region's bins reads only the map that is its own. Levels are summed, bins averaged.
    """
    pooled = []
    for level, stride in zip(map(full_precision, maps), strides, strict=True):
        pooled.append(ps_roi_align(level, regions.to(level.dtype), bins, 1 / stride, samples))
    return torch.stack(pooled).sum(dim=0).mean(dim=(2, 3))


class Maps(nn.Linear):
    """A 1×1 convolution whose output lies in memory map by map, as `ps_roi_align` needs it."""

    def forward(self, level: Tensor) -> Tensor:
        weights = self.weight.expand(len(level), -1, -1)
        return self.bias[:, None].baddbmm(weights, level.flatten(2)).unflatten(2, level.shape[2:])


class PositionSensitiveHead(nn.Module):
    """Gives each region `outputs` numbers, with no layer that runs per region."""

    def __init__(self, settings: ModelSettings, strides: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.strides = strides
        self.bins, self.samples = settings.region_size, settings.region_samples
        self.maps = nn.ModuleList(
            Maps(settings.head_width, outputs * self.bins**2) for _ in strides
        )
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.01 / self.bins)

    def forward(self, levels: list[Tensor], regions: Tensor) -> Tensor:
        maps = [layer(level) for layer, level in zip(self.maps, levels, strict=True)]
        # Each weight has a say in one bin only, and would learn slowly without this gain.
        return self.bins * vote(maps, self.strides, regions, self.bins, self.samples)

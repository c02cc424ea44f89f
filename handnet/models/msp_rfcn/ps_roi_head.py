"""Position-sensitive maps, and the vote that a RoI takes on them."""

import torch
from torch import Tensor, nn
from torchvision.ops import ps_roi_align

from handnet.config.settings import ModelSettings
from handnet.models.ops.boxes import with_image_index
from handnet.models.ops.losses import full_precision
from handnet.models.ops.roi_align import bilinear_grid, weighted_rows


def vote(
    maps: list[Tensor], strides: tuple[int, ...], boxes: Tensor, bins: int, samples: int
) -> Tensor:
    """(B, N, outputs) for (B, N, 4) boxes, from each level's (B, outputs × bins², H, W) maps.

    Each of a region's bins reads only the map that is its own. Levels are summed, bins averaged.
    """
    pool = _pool if boxes.is_cpu and not torch.compiler.is_exporting() else _pool_by_lookup
    pooled = [
        pool(level, boxes.to(level.dtype) / stride, bins, samples)
        for level, stride in zip(map(full_precision, maps), strides, strict=True)
    ]
    return torch.stack(pooled).sum(dim=0)


def _pool(maps: Tensor, boxes: Tensor, bins: int, samples: int) -> Tensor:
    pooled = ps_roi_align(maps, with_image_index(boxes), bins, sampling_ratio=samples)
    return pooled.mean(dim=(2, 3)).unflatten(0, boxes.shape[:2])


def _pool_by_lookup(maps: Tensor, boxes: Tensor, bins: int, samples: int) -> Tensor:
    """The same in operations that ONNX has, and without torchvision's wait for the GPU."""
    (height, width), side = maps.shape[2:], bins * samples
    places, shares = bilinear_grid(boxes, height, width, side)
    bin_of = torch.arange(side, device=maps.device) // samples
    places = places + (bin_of[:, None] * bins + bin_of)[..., None] * (height * width)
    table = maps.unflatten(1, (-1, bins**2)).flatten(2).mT
    starts = torch.arange(len(table), device=maps.device)[:, None, None] * table.shape[1]
    return (
        weighted_rows(table.flatten(0, 1), places.flatten(2) + starts, shares.flatten(2)) / side**2
    )


class Maps(nn.Linear):
    """A 1×1 convolution whose output lies in memory map by map, as `ps_roi_align` needs it."""

    def forward(self, level: Tensor) -> Tensor:
        weights = self.weight.expand(len(level), -1, -1)
        return self.bias[:, None].baddbmm(weights, level.flatten(2)).unflatten(2, level.shape[2:])


class PSRoIHead(nn.Module):
    """Gives each RoI `outputs` numbers, with no layer that runs per RoI."""

    def __init__(self, settings: ModelSettings, strides: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.strides = strides
        self.bins, self.samples = settings.region_size, settings.region_samples
        self.maps = nn.ModuleList(
            Maps(settings.head_width, outputs * self.bins**2) for _ in strides
        )
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.01 / self.bins)

    def forward(self, levels: list[Tensor], boxes: Tensor) -> Tensor:
        maps = [layer(level) for layer, level in zip(self.maps, levels, strict=True)]
        # Each weight has a say in one bin only, and would learn slowly without this gain.
        return self.bins * vote(maps, self.strides, boxes, self.bins, self.samples)

"""Reference boxes."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from handnet.config.settings import ModelSettings


class Anchors(nn.Module):
    """Sizes are spaced geometrically over a range and dealt to the levels, fine to coarse."""

    cells: Tensor  # (levels, per_cell, 4), around the origin

    def __init__(
        self,
        strides: tuple[int, ...],
        size_range: tuple[float, float],
        scales: int = 1,
        ratios: tuple[float, ...] = (1.0,),
    ) -> None:
        super().__init__()
        self.strides = strides
        self.per_cell = scales * len(ratios)
        count = len(strides) * scales
        sizes = np.geomspace(*size_range, count).reshape(len(strides), -1)
        # The box sizes at which one level hands over to the next.
        self.level_limits: list[float] = np.sqrt(sizes[:-1, -1] * sizes[1:, 0]).tolist()
        stretch = torch.tensor(ratios).sqrt()
        shapes = torch.stack([-1 / stretch, -stretch, 1 / stretch, stretch], dim=-1) / 2
        cells = torch.stack([torch.cat([shapes * size for size in own]) for own in sizes.tolist()])
        self.register_buffer("cells", cells, persistent=False)

    @classmethod
    def of(
        cls, settings: ModelSettings, strides: tuple[int, ...], size_range: tuple[float, float]
    ) -> Self:
        return cls(strides, size_range, settings.anchor_scales, settings.anchor_ratios)

    def forward(self, levels: list[Tensor]) -> Tensor:
        """All anchors as (A, 4), ordered by level, row, column, size and ratio."""
        anchors = []
        for level, stride, cell in zip(levels, self.strides, self.cells, strict=True):
            rows, columns = (torch.arange(n, device=cell.device) + 0.5 for n in level.shape[2:])
            y, x = torch.meshgrid(rows * stride, columns * stride, indexing="ij")
            anchors.append((torch.stack([x, y, x, y], dim=-1)[:, :, None] + cell).flatten(0, 2))
        return torch.cat(anchors)

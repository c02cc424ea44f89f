"""Reference boxes."""

import numpy as np
import torch
from torch import Tensor

from handnet.config import ModelSettings


class Anchors:
    """Sizes are spaced geometrically over a range and dealt to the levels, fine to coarse."""

    def __init__(
        self, settings: ModelSettings, strides: tuple[int, ...], size_range: tuple[float, float]
    ) -> None:
        self.strides = strides
        self.ratios = settings.anchor_ratios
        self.per_cell = settings.anchor_scales * len(self.ratios)
        count = len(strides) * settings.anchor_scales
        self.sizes = np.geomspace(*size_range, count).reshape(len(strides), -1)

    @property
    def level_limits(self) -> list[float]:
        """The box sizes at which one level hands over to the next."""
        return np.sqrt(self.sizes[:-1, -1] * self.sizes[1:, 0]).tolist()

    def __call__(self, levels: list[Tensor]) -> Tensor:
        """All anchors as (A, 4), ordered by level, row, column, size and ratio."""
        device = levels[0].device
        stretch = torch.tensor(self.ratios, device=device).sqrt()
        shapes = torch.stack([-1 / stretch, -stretch, 1 / stretch, stretch], dim=-1) / 2
        anchors = []
        for level, stride, sizes in zip(levels, self.strides, self.sizes, strict=True):
            rows, columns = (torch.arange(n, device=device) + 0.5 for n in level.shape[2:])
            centres = torch.cartesian_prod(rows, columns).flip(1).repeat(1, 2) * stride
            cell = torch.cat([shapes * float(size) for size in sizes])
            anchors.append((centres[:, None] + cell).flatten(0, 1))
        return torch.cat(anchors)

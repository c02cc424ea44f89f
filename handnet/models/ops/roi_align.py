"""RoIAlign."""

from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor

from handnet.config.settings import ModelSettings
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.layout import with_channels_last_gradient
from handnet.models.ops.losses import full_precision

SURROUNDINGS = 0.25  # of a hand's size, on each side: the wrist and arm show whose hand it is


class RoIAlign:
    """Samples a RoI bilinearly on the level whose anchors it resembles, then max-pools it.

    It equals `roi_align` on each level, but as one lookup in a table of all levels' cells. So no
    shape depends on where the regions lie, and each cell's channels are read side by side.
    """

    def __init__(self, settings: ModelSettings, anchors: Anchors) -> None:
        self.strides, self.limits = anchors.strides, anchors.level_limits
        self.size, self.samples = settings.region_size, settings.region_samples

    def __call__(self, levels: list[Tensor], boxes: Tensor) -> Tensor:
        """(B, N, 4) boxes to (B × N, C, size, size)."""
        samples = self._sample(levels, boxes, self.size * self.samples)
        return with_channels_last_gradient(F.max_pool2d(samples, self.samples))

    def with_surroundings(self, levels: list[Tensor], boxes: Tensor) -> Tensor:
        margin = SURROUNDINGS * (boxes[..., 2:] - boxes[..., :2])
        return self._sample(levels, boxes + torch.cat([-margin, margin], dim=-1), self.size)

    def _sample(self, levels: list[Tensor], boxes: Tensor, side: int) -> Tensor:
        cells = [level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels]
        table = full_precision(torch.cat(cells, dim=1))
        sizes = (boxes[..., 2:3] - boxes[..., :1]) * (boxes[..., 3:] - boxes[..., 1:2])

        def of_own_level(values: list[int]) -> Tensor:
            chosen = torch.zeros_like(sizes, dtype=torch.long) + values[0]
            for limit, value in zip(self.limits, values[1:], strict=False):
                chosen = torch.where(sizes > limit**2, value, chosen)
            return chosen

        heights, widths = (of_own_level([level.shape[i] for level in levels]) for i in (2, 3))
        starts = of_own_level([0, *accumulate(own.shape[1] for own in cells)])
        starts += torch.arange(len(table), device=table.device)[:, None, None] * table.shape[1]
        in_cells = boxes.to(table.dtype) / of_own_level([*self.strides])
        places, weights = _bilinear_grid(in_cells, heights, widths, side)
        samples = _weighted_rows(table.flatten(0, 1), places + starts[..., None, None], weights)
        return samples.flatten(0, 1).permute(0, 3, 1, 2)


def bin_shares(start: Tensor, end: Tensor, length: int, bins: int, samples: int) -> Tensor:
    """Along one axis, what each bin takes from each cell: (..., bins × length), with a sum of 1."""
    every_cell = torch.arange(length, device=start.device)
    before, after = (
        (cell[..., None] == every_cell) * share[..., None]
        for cell, share in zip(*_neighbours(start, end, length, bins * samples), strict=True)
    )
    return (before + after).unflatten(-2, (bins, samples)).mean(dim=-2).flatten(-2) / bins


def _bilinear_grid(
    boxes: Tensor, height: Tensor | int, width: Tensor | int, side: int
) -> tuple[Tensor, Tensor]:
    """For side × side points of each box, the 4 cells around it in reading order, and their shares.

    Boxes are (..., 4), measured in cells, and both results are (..., side, side, 4).
    """
    rows, row_shares = _neighbours(boxes[..., 1:2], boxes[..., 3:], height, side)
    columns, column_shares = _neighbours(boxes[..., :1], boxes[..., 2:3], width, side)
    corners = [(y, x) for y in range(2) for x in range(2)]
    places = [(rows[y] * width)[..., None] + columns[x][..., None, :] for y, x in corners]
    shares = [row_shares[y][..., None] * column_shares[x][..., None, :] for y, x in corners]
    return torch.stack(places, dim=-1), torch.stack(shares, dim=-1)


def _neighbours(
    start: Tensor, end: Tensor, length: Tensor | int, count: int
) -> tuple[list[Tensor], list[Tensor]]:
    """Along one axis. As in `roi_align`, a point over a cell's width outside reads as zero."""
    steps = (torch.arange(count, device=start.device, dtype=start.dtype) + 0.5) / count
    points = start + steps * (end - start) - 0.5
    inside = (points >= -1) & (points <= length)
    points = points.where(inside, 0).clamp(min=0)
    before, beyond = points.long(), points - points.floor()
    cells = [cell.clamp(max=length - 1) for cell in (before, before + 1)]
    return cells, [(1 - beyond) * inside, beyond * inside]


def _weighted_rows(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The sums (..., C) of a table's (..., K) rows, each times its weight."""
    if torch.compiler.is_exporting():  # ONNX would get a loop over the bags
        return (weights[..., None, :] @ F.embedding(rows, table)).squeeze(-2)
    bags = F.embedding_bag(
        rows.flatten(0, -2), table, mode="sum", per_sample_weights=weights.flatten(0, -2)
    )
    return bags.unflatten(0, rows.shape[:-1])

"""Squeeze-and-excitation (SE) over windows of an image, in place of the whole of it.

A block learns its gates from the means of small crops, most of which show a hand. The means of a
whole photograph are mostly background, and so set gates that training never saw.
"""

from contextlib import ExitStack
from typing import cast

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

from handnet.models.backbones.fuse_bn import PROBE_SIZE
from handnet.models.backbones.windows import window_shares, window_starts

OVERLAPS = 3  # windows over each pixel, along each axis


class LocalSE(SqueezeExcite):
    """Each window has its own gates, which are blended. One window alone is plain SE."""

    window: int  # in the image's pixels
    stride: int

    def forward(self, level: Tensor) -> Tensor:
        if not torch.compiler.is_exporting() and max(level.shape[2:]) * self.stride <= self.window:
            return super().forward(level)
        rows, columns = (self._shares(length, level) for length in level.shape[2:])
        means = _resampled(level, _averaging(rows), _averaging(columns))
        gates = self.gate(self.conv_expand(self.act1(self.conv_reduce(means))))
        return level * _resampled(gates, rows, columns)

    def _shares(self, length: int, level: Tensor) -> Tensor:
        """(cells, windows)."""
        pixels = cast(int, torch.sym_max(length * self.stride, self.window))
        cells = self.window // self.stride
        starts = window_starts(pixels, self.window, self.window // OVERLAPS, level.device)
        shares = window_shares(starts // self.stride, cells, length)
        return shares.unflatten(1, (-1, cells)).sum(dim=2).to(level.dtype)


@torch.no_grad()
def squeeze_locally(body: nn.Module, window: int) -> None:
    """For the blocks of MobileNets and EfficientNets. Their weights keep their names."""

    def adopt(block: nn.Module, given: tuple[Tensor], _: Tensor) -> None:
        block.__class__ = LocalSE
        vars(block).update(window=window, stride=PROBE_SIZE // given[0].shape[3])

    if blocks := [module for module in body.modules() if type(module) is SqueezeExcite]:
        with ExitStack() as hooks:
            for block in blocks:
                hooks.enter_context(block.register_forward_hook(adopt))
            body.eval()(torch.zeros(1, 3, PROBE_SIZE, PROBE_SIZE))


def _averaging(shares: Tensor) -> Tensor:
    """(windows, cells)."""
    is_inside = (shares.T > 0).to(shares.dtype)
    return is_inside / is_inside.sum(dim=1, keepdim=True)


def _resampled(level: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """By a matrix for each axis, on the cells as they lie in memory."""
    cells = columns @ level.permute(0, 2, 3, 1)
    return (rows @ cells.flatten(2)).unflatten(2, cells.shape[2:]).permute(0, 3, 1, 2)

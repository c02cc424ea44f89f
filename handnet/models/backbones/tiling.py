"""Running a backbone on overlapping windows of an image, and blending what it makes of them.

A transformer that has learnt from small crops places its boxes badly in a whole image, where its
positions are stretched and it attends to many more tokens.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from handnet.models.backbones.windows import window_shares, window_starts


def run_tiled(network: Callable[[Tensor], list[Tensor]], images: Tensor, side: int) -> list[Tensor]:
    """The maps that `network` gives, as if for the whole images. Small ones are padded."""
    count, _, height, width = images.shape
    right, below = (torch.sym_max(side - length, 0) for length in (width, height))
    images = F.pad(images, (0, right, 0, below))  # type: ignore[arg-type]
    step = side * 3 // 4
    tops, lefts = (window_starts(length, side, step, images.device) for length in images.shape[2:])
    inside = torch.arange(side, device=images.device)
    strips = images[:, :, tops[:, None] + inside]
    windows = strips[..., lefts[:, None] + inside].permute(0, 2, 4, 1, 3, 5)
    blended = []
    for maps in network(windows.flatten(0, 2)):
        channels, cells = maps.shape[1:3]
        stride = side // cells
        mosaic = maps.unflatten(0, (count, tops.shape[0], lefts.shape[0])).permute(0, 3, 1, 4, 2, 5)
        rows = window_shares(tops // stride, cells, height // stride).to(maps.dtype)
        columns = window_shares(lefts // stride, cells, width // stride).to(maps.dtype)
        blended.append(rows @ mosaic.reshape(count, channels, rows.shape[1], -1) @ columns.T)
    return blended

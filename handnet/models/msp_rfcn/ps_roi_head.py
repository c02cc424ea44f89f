"""Position-sensitive maps, and the vote that a RoI takes on them."""

import torch
from torch import Tensor, nn

from handnet.config.settings import ModelSettings
from handnet.models.ops.roi_align import bin_shares


def vote(maps: Tensor, boxes: Tensor, bins: int, samples: int) -> Tensor:
    """(B, N, outputs), from (B, H, W, outputs × bins²) maps and (B, N, 4) boxes measured in cells.

    It is the mean of `ps_roi_align`'s bins, each of which reads only the map that is its own.
    Taken along rows and then columns, it is a matrix product, which trains far faster.
    """
    height, width = maps.shape[1:3]
    rows = bin_shares(boxes[..., 1:2], boxes[..., 3:], height, bins, samples)
    columns = bin_shares(boxes[..., :1], boxes[..., 2:3], width, bins, samples)
    # To (B, column of bins × W, outputs × row of bins × H).
    table = maps.unflatten(3, (-1, bins, bins)).permute(0, 5, 2, 3, 4, 1).flatten(3).flatten(1, 2)
    along_rows = (columns.to(maps.dtype) @ table).unflatten(2, (-1, rows.shape[2]))
    return (along_rows * rows[:, :, None]).sum(dim=3)


class PSRoIHead(nn.Module):
    """Gives each RoI `outputs` numbers, with no layer that runs per RoI."""

    def __init__(self, settings: ModelSettings, strides: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.strides = strides
        self.bins, self.samples = settings.region_size, settings.region_samples
        self.maps = nn.ModuleList(
            nn.Linear(settings.head_width, outputs * self.bins**2) for _ in strides
        )
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.01 / self.bins)

    def forward(self, levels: list[Tensor], boxes: Tensor) -> Tensor:
        votes = [
            vote(layer(level.permute(0, 2, 3, 1)), boxes / stride, self.bins, self.samples)
            for layer, level, stride in zip(self.maps, levels, self.strides, strict=True)
        ]
        # Each weight has a say in one bin only, and would learn slowly without this gain.
        return self.bins * torch.stack(votes).sum(dim=0)

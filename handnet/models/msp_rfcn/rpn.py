"""MSP-RFCN's proposal network, whose anchors all lie on the finest level."""

import torch
from torch import Tensor, nn

from handnet.models.heads.rpn import AnchorPredictions, RPNHead
from handnet.models.ops.anchors import Anchors


def bilinear_doubling(channels: int) -> nn.ConvTranspose2d:
    """A transposed convolution that starts as bilinear interpolation of each channel."""
    layer = nn.ConvTranspose2d(channels, channels, 4, 2, padding=1, groups=channels, bias=False)
    tent = torch.tensor([0.25, 0.75, 0.75, 0.25])
    with torch.no_grad():
        layer.weight.copy_(tent.outer(tent))
    return layer


class DenseRPN(nn.Module):
    """Each level has a head of its own. Their predictions are summed from coarse to fine."""

    def __init__(
        self, widths: list[int], channels: int, anchors: Anchors, learns_overlap: bool
    ) -> None:
        super().__init__()
        self.anchors = anchors
        self.heads = nn.ModuleList(RPNHead(width, channels, anchors) for width in widths)
        self.doublings = nn.ModuleList(bilinear_doubling(anchors.per_cell * 5) for _ in widths[1:])
        if learns_overlap:
            self.heads[0].expect_background()  # type: ignore[operator]

    def forward(self, levels: list[Tensor]) -> AnchorPredictions:
        heads: list[RPNHead] = list(self.heads)  # type: ignore[arg-type]
        *finer, fused = (head.predict(level) for head, level in zip(heads, levels, strict=True))
        for doubling, prediction in zip(self.doublings, reversed(finer), strict=True):
            fused = doubling(fused) + prediction
        return AnchorPredictions.from_maps(self.anchors, [fused])

"""Pooling the features of regions, and the heads that read them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import box_area, roi_align

from handnet.config import ModelSettings
from handnet.models.anchors import Anchors
from handnet.models.boxes import decode, encode
from handnet.models.losses import full_precision

OFFSET_SCALE = (10.0, 10.0, 5.0, 5.0)  # brings a region's small corrections to about unit size
SURROUNDINGS = 0.25  # of a hand's size, on each side: the wrist and arm show whose hand it is


def refinement(boxes: Tensor, truth: Tensor) -> Tensor:
    """The offsets that would `refine` each box to its truth."""
    return encode(truth, boxes) * boxes.new_tensor(OFFSET_SCALE)


def refine(boxes: Tensor, offsets: Tensor) -> Tensor:
    return decode(offsets / offsets.new_tensor(OFFSET_SCALE), boxes)


def select_regions(boxes: Tensor, mask: Tensor) -> Tensor:
    """The masked boxes of (B, N, 4) as rows of image index and box, as `roi_align` takes them."""
    image = torch.arange(len(boxes), device=boxes.device)[:, None].expand_as(mask)
    return torch.cat([image[..., None].to(boxes.dtype), boxes], dim=-1)[mask]


class RegionPool:
    """Samples a region bilinearly on the level whose anchors it resembles, then max-pools it."""

    def __init__(self, settings: ModelSettings, anchors: Anchors) -> None:
        self.anchors = anchors
        self.size = settings.region_size
        self.samples = settings.region_samples

    def __call__(self, levels: list[Tensor], regions: Tensor) -> Tensor:
        return self._pool(levels, regions, self.samples)

    def with_surroundings(self, levels: list[Tensor], regions: Tensor) -> Tensor:
        image, low, high = regions.split([1, 2, 2], dim=1)
        margin = SURROUNDINGS * (high - low)
        return self._pool(levels, torch.cat([image, low - margin, high + margin], dim=1), samples=1)

    def _pool(self, levels: list[Tensor], regions: Tensor, samples: int) -> Tensor:
        limits = regions.new_tensor(self.anchors.level_limits)
        homes = torch.bucketize(box_area(regions[:, 1:]).sqrt(), limits)
        pooled = []
        for index, (level, stride) in enumerate(zip(levels, self.anchors.strides, strict=True)):
            level = full_precision(level)
            own = regions[homes == index].to(level.dtype)
            grid = roi_align(level, own, self.size * samples, 1 / stride, 1, aligned=True)
            pooled.append(F.max_pool2d(grid, samples))
        return torch.cat(pooled)[homes.argsort(stable=True).argsort()]


class BoxHead(nn.Module):
    """One logit for hand against background, which equals a softmax over the two, and a box."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            nn.Flatten(),
            nn.Linear(settings.channels * settings.region_size**2, settings.head_width),
            nn.ReLU(),
            nn.Linear(settings.head_width, settings.head_width),
            nn.ReLU(),
        )
        self.output = nn.Linear(settings.head_width, 5)
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (N,) and offsets (N, 4)."""
        output = full_precision(self.output(self.hidden(pooled)))
        return output[:, 0], output[:, 1:]


def attribute_head(settings: ModelSettings, values: int) -> nn.Module:
    """From a pooled region to a logit for each value."""
    channels, cells = settings.channels, ((settings.region_size + 1) // 2) ** 2
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(channels * cells, settings.head_width),
        nn.ReLU(),
        nn.Linear(settings.head_width, values),
    )

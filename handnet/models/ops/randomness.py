"""Random draws that belong to a crop, whichever worker or device it lands on.

Each is a hash of the crop's seed and its own place. A generator for each crop would cost a launch
each, could not be replayed in a CUDA graph, and draws other numbers on a GPU than on a CPU.
"""

import math
from enum import IntEnum, auto

import torch
from torch import Tensor

BITS = 23  # that a float32 holds, beside the half that keeps it from 0 and 1


class Purpose(IntEnum):
    ANCHORS = auto()
    REGIONS = auto()
    LATENT = auto()


def uniform(seeds: Tensor, purpose: Purpose, *shape: int) -> Tensor:
    """(B, *shape), from (B,) seeds. A longer draw begins with the shorter one."""
    places = torch.arange(math.prod(shape), device=seeds.device)
    hashes = _mixed(_mixed(seeds + (purpose << 28))[:, None] + places)
    return ((hashes >> 32 - BITS) + 0.5).div_(2**BITS).view(-1, *shape)


def normal(seeds: Tensor, purpose: Purpose, *shape: int) -> Tensor:
    return math.sqrt(2) * (2 * uniform(seeds, purpose, *shape) - 1).erfinv()


def _mixed(values: Tensor) -> Tensor:
    """A 32-bit integer hash. Its multipliers are below 2³¹, so no product overflows."""
    values = values & 0xFFFFFFFF
    for shift, multiplier in ((16, 0x21F0AAAD), (15, 0x735A2D97)):
        values = (values ^ values >> shift).mul_(multiplier).bitwise_and_(0xFFFFFFFF)
    return values

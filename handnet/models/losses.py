"""Loss terms, kept as sums so that workers can share one denominator."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor


class Term(NamedTuple):
    total: Tensor
    items: Tensor  # the anchors, regions or patches that it is summed over


def summed(per_item: Tensor) -> Term:
    """Also for no items, where a mean would be NaN."""
    return Term(per_item.sum(), per_item.new_full((), len(per_item)))


def box_losses(offsets: Tensor, targets: Tensor, beta: float) -> Tensor:
    return F.smooth_l1_loss(offsets, targets, beta=beta, reduction="none").sum(dim=1)


def binary_losses(logits: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets.to(logits.dtype), reduction="none")


def full_precision(tensor: Tensor) -> Tensor:
    """Half precision has too few digits for coordinates and losses."""
    return tensor.float() if tensor.element_size() < 4 else tensor

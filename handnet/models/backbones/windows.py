"""Overlapping windows along one axis, in operations that export for any length."""

import torch
from torch import Tensor

GRID = 32  # windows start at its multiples, and so on a whole cell of every stride


def window_starts(length: int, side: int, step: int, device: torch.device) -> Tensor:
    """In pixels: evenly spread from edge to edge, and at most about `step` apart."""
    spare, step = (length - side) // GRID, max(1, step // GRID)
    numbers = torch.arange((spare + step - 1) // step + 1, device=device)
    return numbers * spare // numbers[-1].clamp(min=1) * GRID


def window_shares(starts: Tensor, cells: int, length: int) -> Tensor:
    """How much each of `length` cells takes from each window's cells: most from their middles."""
    inside = torch.arange(cells, device=starts.device)
    tent = torch.minimum(inside, inside.flip(0)) + 0.5
    lies_on = torch.arange(length, device=starts.device)[:, None, None] == starts[:, None] + inside
    shares = (lies_on * tent).flatten(1)
    return shares / shares.sum(dim=1, keepdim=True)

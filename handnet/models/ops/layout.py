"""Keeping each cell's channels side by side in memory."""

import torch
from torch import Tensor


def channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


def with_channels_last_gradient(tensor: Tensor) -> Tensor:
    """A gradient in another layout would be copied again at every layer."""
    if tensor.requires_grad:
        tensor.register_hook(channels_last)
    return tensor

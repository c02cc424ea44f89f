"""What workers do together. Without a process group, each function serves a lone worker."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

T = TypeVar("T")


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def sum_over_workers(tensor: Tensor) -> Tensor:
    total = tensor.detach().clone()
    if world_size() > 1:
        dist.all_reduce(total)
    return total


def gather(value: T) -> list[T]:
    """Every worker's value, by rank."""
    values = [value] * world_size()
    if world_size() > 1:
        dist.all_gather_object(values, value)
    return values


def map_in_turns(function: Callable[[Tensor], Tensor], tensors: list[Tensor]) -> list[Tensor]:
    """Each worker maps a share of tensors that all hold. `function` keeps their shape and type."""
    if world_size() == 1:
        return [function(tensor) for tensor in tensors]
    by_size = sorted(range(len(tensors)), key=lambda index: tensors[index].numel())
    owners = {index: turn % world_size() for turn, index in enumerate(by_size)}
    results = [
        function(tensor).contiguous() if owners[index] == rank() else tensor.new_empty(tensor.shape)
        for index, tensor in enumerate(tensors)
    ]
    transfers = [dist.broadcast(results[i], owner, async_op=True) for i, owner in owners.items()]
    for transfer in transfers:
        assert transfer is not None
        transfer.wait()
    return results


def replicate(module: nn.Module) -> nn.Module:
    if world_size() == 1:
        return module
    return DistributedDataParallel(
        module,
        broadcast_buffers=False,  # none changes in training
        gradient_as_bucket_view=True,
        # Without this DDP reorders its buckets after a process's first step. That changes the order
        # of sums over three or more workers, so a resumed run would round differently.
        find_unused_parameters=next(module.parameters()).is_cpu,
    )


def averaging_gradients(module: nn.Module, enabled: bool) -> AbstractContextManager[Any]:
    """Gradients are exchanged once per step, in the last of its accumulated passes."""
    if isinstance(module, DistributedDataParallel) and not enabled:
        return module.no_sync()
    return nullcontext()

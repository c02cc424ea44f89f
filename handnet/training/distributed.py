"""What workers do together. Without a process group, each function serves a lone worker."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from handnet.utils.cuda_graph import between_graphs

# Of 1×1 kernels, whose two layouts are the same in memory.
warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def sum_over_workers(tensor: Tensor) -> Tensor:
    total = tensor.detach().clone()
    if world_size() > 1:
        between_graphs(lambda: dist.all_reduce(total))
    return total


def gather[T](value: T) -> list[T]:
    """Every worker's value, by rank."""
    values = [value] * world_size()
    if world_size() > 1:
        dist.all_gather_object(values, value)
    return values


def map_in_turns(
    function: Callable[[Tensor], Tensor], stacks: list[Tensor], cost: Callable[[Tensor], int]
) -> list[Tensor]:
    """Each worker maps a part of stacks that all hold, maybe in place. Shapes and types stay."""
    if world_size() == 1 or not stacks:
        return [function(stack) for stack in stacks]
    parts = [part for stack in stacks for part in stack.chunk(world_size())]
    loads, owned = [0] * world_size(), [list[Tensor]() for _ in range(world_size())]
    for part in sorted(parts, key=lambda part: -len(part) * cost(part[0])):
        owner = loads.index(min(loads))
        loads[owner] += len(part) * cost(part[0])
        owned[owner].append(part)
    sizes = [[part.numel() for part in own] for own in owned]
    results = stacks[0].new_zeros(world_size(), max(map(sum, sizes)))
    slots = [row[: sum(own)].split(own) for row, own in zip(results, sizes, strict=True)]
    for part, slot in zip(owned[rank()], slots[rank()], strict=True):
        slot.view_as(part).copy_(function(part))
    own_results = results[rank()].clone()
    between_graphs(lambda: dist.all_gather(list(results), own_results))
    for part, slot in zip(chain(*owned), chain(*slots), strict=True):
        part.copy_(slot.view_as(part))
    return stacks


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


@contextmanager
def averaging_gradients(module: nn.Module, enabled: bool) -> Iterator[None]:
    """Gradients are exchanged once per step, in the last of its accumulated passes.

    DDP does that during the backward pass. A module in a CUDA graph has none, and does it after.
    """
    has_ddp = isinstance(module, DistributedDataParallel)
    with module.no_sync() if has_ddp and not enabled else nullcontext():  # type: ignore[operator]
        yield
    if enabled and not has_ddp and world_size() > 1:
        gradients = [weight.grad for weight in module.parameters() if weight.grad is not None]
        flat = [each.as_strided((each.numel(),), (1,)) for each in gradients]  # they are dense
        means = sum_over_workers(torch.cat(flat)).div_(world_size())
        torch._foreach_copy_(flat, means.split([*map(len, flat)]))

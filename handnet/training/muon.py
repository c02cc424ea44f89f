"""Muon (Jordan et al., 2024): momentum whose update moves a matrix equally in all directions.

PyTorch's takes no convolutions, and timm's insists on bfloat16, which most CPUs only emulate.
"""

import math
from collections import defaultdict
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from handnet.training import distributed

POLYNOMIAL, ITERATIONS = (3.4445, -4.7750, 2.0315), 5
WIDE = 1.5  # columns for each row, from which on the Gram matrix is cheaper to iterate on
ADAM_SIZE = 0.2  # the root mean square of AdamW's usual update, so that both take one learning rate
# A dead unit's velocity decays into subnormal numbers, which Intel CPUs multiply 10 times slower.
LEAST_VELOCITY = 1e-15


def is_matrix(weight: Tensor) -> bool:
    """Depthwise kernels, embeddings, biases and norms are not: they mix no channels."""
    return weight.ndim > 1 and min(weight.shape[:2]) > 1


def orthogonalised(matrices: Tensor) -> Tensor:
    """(N, rows, columns) with their singular values brought near 1, by Newton-Schulz iteration."""
    rows, columns = matrices.shape[1:]
    if rows > columns:
        return orthogonalised(matrices.mT).mT
    matrices = F.normalize(matrices, dim=(1, 2), eps=1e-7)  # type: ignore[arg-type]
    if columns < WIDE * rows or matrices.dtype == torch.bfloat16:
        for _ in range(ITERATIONS):
            matrices = _factor(matrices @ matrices.mT) @ matrices
        return matrices
    # The same product from the small Gram matrix alone, for which bfloat16 has too few digits.
    gram = matrices @ matrices.mT
    product = factor = _factor(gram)
    for _ in range(ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = _factor(gram)
        product = factor @ product
    return product @ matrices


def _factor(gram: Tensor) -> Tensor:
    a, b, c = POLYNOMIAL
    factor = gram.baddbmm(gram, gram, beta=b, alpha=c)
    factor.diagonal(dim1=1, dim2=2).add_(a)
    return factor


class Muon(Optimizer):
    """Each group gives its `lr` and `weight_decay`. Weights of one shape are updated together."""

    def __init__(self, groups: list[dict[str, Any]], momentum: float, in_bfloat16: bool) -> None:
        super().__init__(groups, {"momentum": momentum})
        self.in_bfloat16 = in_bfloat16

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        stacks = [(group, stack) for group in self.param_groups for stack in _by_shape(group)]
        directions = [self._directions(stack, group["momentum"]) for group, stack in stacks]
        # On a CPU this costs as much as several crops, so workers do not each repeat it.
        updates = distributed.map_in_turns(orthogonalised, directions, _cost)
        for (group, stack), update in zip(stacks, updates, strict=True):
            weights = [_in_order_of(weight, weight).view(len(weight), -1) for weight in stack]
            size = ADAM_SIZE * math.sqrt(max(update.shape[1:]))
            change = torch.stack(weights).mul_(group["weight_decay"]).add_(update, alpha=size)
            torch._foreach_sub_(weights, change.mul_(group["lr"]).unbind())

    def _directions(self, weights: list[Tensor], momentum: float) -> Tensor:
        """Nesterov's. Every worker keeps every velocity, so any can checkpoint."""
        gradients = torch.stack([_in_order_of(w, cast(Tensor, w.grad)).flatten(1) for w in weights])
        if not (state := self.state[weights[0]]):
            state["velocities"] = torch.zeros_like(gradients)
        velocities = state["velocities"].lerp_(gradients, 1 - momentum)
        torch.hardshrink(velocities, LEAST_VELOCITY, out=velocities)
        ahead = gradients.lerp_(velocities, momentum)
        return ahead.bfloat16() if self.in_bfloat16 else ahead


def _by_shape(group: dict[str, Any]) -> list[list[Tensor]]:
    stacks = defaultdict(list)
    for weight in group["params"]:
        if weight.grad is not None:
            stacks[len(weight), weight.numel()].append(weight)
    return [*stacks.values()]


def _in_order_of(weight: Tensor, values: Tensor) -> Tensor:
    """As the weight lies in memory, which spares a copy. The order of columns changes no update."""
    return values if weight.is_contiguous() else values.movedim(1, -1)


def _cost(matrix: Tensor) -> int:
    return matrix.numel() * min(matrix.shape)

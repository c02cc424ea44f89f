"""Folding batch norm with fixed statistics into the convolution before it.

Scaling a kernel costs far less than scaling every cell of its output, forwards and backwards. The
weights keep their names and their gradients.
"""

import math
from collections import Counter
from contextlib import ExitStack
from typing import Any

import torch
import torch.nn.functional as F
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

from handnet.models.backbones.conv import Conv

PROBE_SIZE = 64


class FusedNorm(nn.Module):
    """Holds a batch norm's weights, and applies only the activation that timm may attach to it."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        for name, buffer in norm.named_buffers():
            self.register_buffer(name, buffer)
        self.rest = nn.Sequential(*norm.children())

    def forward(self, normalised: Tensor) -> Tensor:
        return self.rest(normalised)


class FusedConv(Conv):
    norms: tuple[FusedNorm]  # in a tuple, or its weights would be saved twice
    fixed_kernel: Tensor | None
    fixed_bias: Tensor | None

    def forward(self, level: Tensor) -> Tensor:
        if self.fixed_kernel is not None:
            return self.convolve(level, self.fixed_kernel, self.fixed_bias)
        (norm,) = self.norms
        if not torch.compiler.is_compiling() and self._has_small_output(level):
            output, statistics = super().forward(level), (norm.running_mean, norm.running_var)
            return F.batch_norm(output, *statistics, norm.weight, norm.bias, eps=norm.eps)
        return self.convolve(level, *self.folded())

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and the bias."""
        (norm,) = self.norms
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        mean = norm.running_mean if self.bias is None else norm.running_mean - self.bias
        return self.weight * scale[:, None, None, None], norm.bias - mean * scale

    def _has_small_output(self, level: Tensor) -> bool:
        """Beside the kernel, as in the last stage of a ResNet on small crops."""
        cells = level.numel() / self.in_channels / math.prod(self.stride)
        return cells * self.out_channels < 2 * self.weight.numel()


def fuse_batch_norms(body: nn.Module) -> None:
    names = {module: name for name, module in body.named_modules()}
    for layer, norm in _fusable_pairs(body):
        folded = FusedNorm(norm)
        body.set_submodule(names[norm], folded)
        layer.__class__, layer.norms = FusedConv, (folded,)
        for name in ("fixed_kernel", "fixed_bias"):
            layer.register_buffer(name, None, persistent=False)


@torch.no_grad()
def fold_once(model: nn.Module) -> None:
    """For a model whose weights will not change again."""
    for layer in model.modules():
        if isinstance(layer, FusedConv):
            layer.fixed_kernel, layer.fixed_bias = layer.folded()


@torch.enable_grad()
def _fusable_pairs(body: nn.Module) -> list[tuple[Any, nn.BatchNorm2d]]:
    """Those where the norm alone reads the convolution, as the graph of one forward pass shows."""
    layers = [m for m in body.modules() if type(m) is Conv]
    norms = [m for m in body.modules() if _is_plain_norm(m)]
    if not norms:
        return []
    makers: dict[Any, Any] = {}
    readers: dict[Any, Any] = {}
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(
                layer.register_forward_hook(lambda m, _, made: makers.update({made.grad_fn: m}))
            )
        for norm in norms:
            hooks.enter_context(
                norm.register_forward_pre_hook(lambda m, read: readers.update({read[0].grad_fn: m}))
            )
        uses = _count_uses(body.eval()(torch.zeros(1, 3, PROBE_SIZE, PROBE_SIZE)))
    calls = Counter([*makers.values(), *readers.values()])
    pairs = [
        (makers[node], readers[node]) for node in makers if node in readers and uses[node] == 1
    ]
    return [(layer, norm) for layer, norm in pairs if calls[layer] == calls[norm] == 1]


def _is_plain_norm(module: nn.Module) -> bool:
    is_known = type(module) in (nn.BatchNorm2d, BatchNormAct2d)
    return is_known and len(list(module.parameters())) == 2  # no activation with weights


def _count_uses(outputs: list[Tensor]) -> Counter[Any]:
    uses: Counter[Any] = Counter()
    waiting: list[Any] = [output.grad_fn for output in outputs]
    while waiting:
        uses[node := waiting.pop()] += 1
        if node is not None and uses[node] == 1:
            waiting += [source for source, _ in node.next_functions]
    return uses

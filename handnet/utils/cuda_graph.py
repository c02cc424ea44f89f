"""Replaying work as a CUDA graph, since launching its kernels takes longer than they run."""

import operator
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar

import torch
from torch import Tensor

Operation = Callable[[], object]

_run: ContextVar[Callable[[Operation], object]] = ContextVar("run", default=operator.call)


def between_graphs(operation: Operation) -> None:
    """For an exchange with other workers. A capture is cut here, so NCCL runs as it always does."""
    _run.get()(operation)


class Replay[T]:
    """For work that is the same at every call, but for the values of its inputs.

    The first call lets it create its state, and cuDNN time its algorithms. Work that still waits
    for the GPU after that, as some timm backbone might, cannot be captured and stays eager.
    """

    def __init__(self, eager_calls: int = 2) -> None:
        self.eager_calls, self.stream, self.waits = eager_calls, torch.cuda.Stream(), False
        self.pieces: list[Operation] = []

    def __call__(self, work: Callable[[], T], inputs: list[Tensor]) -> T:
        """Later calls overwrite both the result and these inputs."""
        if self.eager_calls:
            self.eager_calls -= 1
            return self._warm_up(work)
        if self.waits:
            return work()
        if not self.pieces:
            self.inputs, self.result = inputs, self._capture(work)
        for target, source in zip(self.inputs, inputs, strict=True):
            target.copy_(source)
        for piece in self.pieces:
            piece()
        return self.result

    def _warm_up(self, work: Callable[[], T]) -> T:
        """On the stream of the capture, for which libraries set up their workspaces."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result, waits = counting_waits(work)
        self.stream.synchronize()
        self.waits = waits > 0
        return result

    def _capture(self, work: Callable[[], T]) -> T:
        pool = torch.cuda.graph_pool_handle()

        def begin() -> None:
            self.pieces.append((graph := torch.cuda.CUDAGraph()).replay)
            # A loader's thread goes on pinning memory meanwhile.
            capturing.enter_context(torch.cuda.graph(graph, pool, self.stream, "thread_local"))

        def cut(operation: Operation) -> None:
            capturing.close()
            self.pieces.append(operation)
            begin()

        with ExitStack() as context, ExitStack() as capturing:
            context.callback(_run.reset, _run.set(cut))
            begin()
            return work()


def counting_waits[T](work: Callable[[], T]) -> tuple[T, int]:
    """Its result, and how often it made the host wait for the GPU."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            result = work()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return result, sum("called a synchronizing" in str(each.message) for each in caught)

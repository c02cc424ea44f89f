"""A step as a CUDA graph, whose batches must all have one shape."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

from handnet.structures import Batch
from handnet.utils.cuda_graph import Replay

MIN_HANDS = 16


class GraphedStep[T]:
    """It is captured anew when a crop has more hands than there is room for."""

    def __init__(self, step: Callable[[list[Batch]], T]) -> None:
        self.step, self.room, self.replay = step, MIN_HANDS, Replay[T]()

    def __call__(self, passes: list[Batch]) -> T:
        if (most := max(batch.boxes.shape[1] for batch in passes)) > self.room:
            self.room, self.replay = 2 * most, Replay()
        padded = [with_room_for(self.room, batch) for batch in passes]
        return self.replay(lambda: self.step(padded), [t for b in padded for t in b.tensors])


def with_room_for(hands: int, batch: Batch) -> Batch:
    """A copy. More padding changes no loss."""

    def padded(part: Tensor) -> Tensor:
        if part is batch.images or part.ndim == 1:
            return part.clone()
        return F.pad(part, (0, 0) * (part.ndim - 2) + (0, hands - part.shape[1]))

    return batch.map(padded)

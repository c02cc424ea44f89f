"""Losses wait on their device until a few steps' worth are read at once."""

from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor

from handnet.errors import HandnetError
from handnet.training import distributed

GRADIENT = "gradient"


class DivergedError(HandnetError):
    def __init__(self, what: str, names: list[str]) -> None:
        super().__init__(what, names)

    def __str__(self) -> str:
        what, names = self.args
        return (
            f"training stopped: {what} is not finite on {', '.join(names)}. "
            "Check their labels, or lower optimizer.learning_rate."
        )


class _Entry(NamedTuple):
    name: str
    share: Tensor
    images: list[str]


class LossLog:
    """All workers must note the same names in the same order, and read together."""

    def __init__(self, weights: dict[str, float]) -> None:
        self.weights = weights
        self._entries: list[_Entry] = []

    def note(self, shares: dict[str, Tensor], images: list[str]) -> None:
        """This worker's part of some losses, or the length of the GRADIENT."""
        self._entries += [_Entry(name, share.detach(), images) for name, share in shares.items()]

    def read(self) -> dict[str, float]:
        """The mean of each unweighted loss since the last reading, and their weighted `total`."""
        entries, self._entries = self._entries, []
        totals = distributed.sum_over_workers(torch.stack([entry.share for entry in entries])).cpu()
        values = defaultdict(list)
        for entry, total in zip(entries, totals, strict=True):
            if not total.isfinite():
                raise _blame(entry)
            values[entry.name].append(float(total))
        means = {name: sum(own) / len(own) for name, own in values.items() if name != GRADIENT}
        return means | {"total": sum(self.weights.get(name, 0) * m for name, m in means.items())}


def _blame(entry: _Entry) -> DivergedError:
    concerned = distributed.gather([] if entry.share.isfinite() else entry.images)
    what = "the gradient" if entry.name == GRADIENT else f"the loss `{entry.name}`"
    return DivergedError(what, sorted({image for images in concerned for image in images}))

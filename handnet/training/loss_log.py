"""Losses wait on their device until a few steps' worth are read at once."""

import math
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
    names: list[str]
    shares: Tensor
    images: list[str]


class LossLog:
    """All workers must note the same names in the same order, and read together."""

    def __init__(self, weights: dict[str, float]) -> None:
        self.weights = weights
        self._entries: list[_Entry] = []

    def note(self, shares: dict[str, Tensor], images: list[str]) -> None:
        """Copies this worker's part of some losses, or the length of the GRADIENT."""
        self._entries.append(_Entry([*shares], torch.stack([*shares.values()]), images))

    def read(self) -> dict[str, float]:
        """The mean of each unweighted loss since the last reading, and their weighted `total`."""
        entries, self._entries = self._entries, []
        shares = torch.cat([entry.shares for entry in entries])
        totals, values = distributed.sum_over_workers(shares).tolist(), defaultdict(list)
        origins = [(name, entry.images) for entry in entries for name in entry.names]
        for place, (name, images) in enumerate(origins):
            if not math.isfinite(totals[place]):
                raise _blame(name, [] if shares[place].isfinite() else images)
            values[name].append(totals[place])
        means = {name: sum(own) / len(own) for name, own in values.items() if name != GRADIENT}
        return means | {"total": sum(self.weights.get(name, 0) * m for name, m in means.items())}


def _blame(name: str, own_images: list[str]) -> DivergedError:
    what = "the gradient" if name == GRADIENT else f"the loss `{name}`"
    return DivergedError(what, sorted(set().union(*distributed.gather(own_images))))

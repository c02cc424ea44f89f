"""Which image each crop is cut from."""

import math

import numpy as np

from handnet.data.sample_table import SampleTable
from handnet.structures import Sample, Source

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, so each batch has each source's part


class Sampler:
    """Each source has its weight's part of the crops, and shows all its images equally often."""

    def __init__(self, samples: SampleTable, seed: int) -> None:
        self.samples, self.members, self.seed = samples, samples.by_source, seed
        self.weights = np.array([source.weight for source in self.members])

    def indices(self, start: int, stop: int) -> np.ndarray:
        """A slice of one endless sequence."""
        limits = self.weights.cumsum() / self.weights.sum()
        numbers = np.searchsorted(limits[:-1], np.arange(stop) * GOLDEN % 1, side="right")
        indices = np.empty(stop - start, int)
        for number, members in enumerate(self.members.values()):
            is_own = numbers[start:] == number
            first, offset = divmod((numbers[:start] == number).sum(), len(members))
            rounds = range(first, first + (offset + is_own.sum()) // len(members) + 1)
            generators = (np.random.default_rng([self.seed, 0, n, number]) for n in rounds)
            shuffled = np.concatenate([generator.permutation(members) for generator in generators])
            indices[is_own] = shuffled[offset : offset + is_own.sum()]
        return indices

    def draw(self, random: np.random.Generator, source: Source | None = None) -> Sample:
        """From that source, or else from any in which every hand is labelled."""
        if source is None:
            weights = self.weights * [each.is_exhaustive for each in self.members]
            source = list(self.members)[random.choice(len(weights), p=weights / weights.sum())]
        return self.samples[random.choice(self.members[source])]

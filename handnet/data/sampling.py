"""Which image each crop is cut from."""

import math
from collections import defaultdict

import numpy as np

from handnet.structures import Sample, Source

GOLDEN = (
    math.sqrt(5) - 1
) / 2  # its multiples spread evenly, so every batch has each source's part


class Sampler:
    """Each source has its weight's part of the crops, and shows all its images equally often."""

    def __init__(self, samples: list[Sample], seed: int) -> None:
        self.samples, self.seed = samples, seed
        members: dict[Source, list[int]] = defaultdict(list)
        for index, sample in enumerate(samples):
            members[sample.source].append(index)
        self.members = [np.array(indices) for indices in members.values()]
        self.weights = np.array([source.weight for source in members])
        self.exhaustive = self.weights * [source.is_exhaustive for source in members]

    def indices(self, start: int, stop: int) -> np.ndarray:
        """A slice of one endless sequence."""
        limits = self.weights.cumsum() / self.weights.sum()
        sources = np.searchsorted(limits[:-1], np.arange(stop) * GOLDEN % 1, side="right")
        indices = np.empty(stop - start, int)
        for source in range(len(self.members)):
            before, own = (sources[:start] == source).sum(), sources[start:] == source
            indices[own] = self._shuffled(source, before, own.sum())
        return indices

    def draw(self, random: np.random.Generator) -> Sample:
        """One in which every hand is labelled."""
        source = random.choice(len(self.members), p=self.exhaustive / self.exhaustive.sum())
        return self.samples[random.choice(self.members[source])]

    def _shuffled(self, source: int, skipped: int, count: int) -> np.ndarray:
        members = self.members[source]
        first, offset = divmod(skipped, len(members))
        rounds = range(first, first + (offset + count) // len(members) + 1)
        generators = (np.random.default_rng([self.seed, 0, n, source]) for n in rounds)
        return np.concatenate([g.permutation(members) for g in generators])[offset : offset + count]

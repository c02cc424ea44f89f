"""Samples in a form that loader processes share."""

import io
import pickle
from collections.abc import Sequence
from itertools import batched

import numpy as np

from handnet.structures import Sample, by_source

GROUP = 4  # samples to a pickle, which names their classes and source once


class SampleTable:
    """One buffer for all.

    A forked process copies each page on which it reads a Python object, since reading counts a
    reference. With a list, every loader would come to hold its own copy of the labels.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.by_source = {
            samples[own[0]].source: np.array(own) for own in by_source(samples).values()
        }
        buffer = io.BytesIO()
        sizes = [buffer.write(pickle.dumps(group)) for group in batched(samples, GROUP)]
        self._starts, self._content = np.cumsum([0, *sizes]), buffer.getvalue()
        self._count = len(samples)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: int) -> Sample:
        start, stop = self._starts[place // GROUP :][:2]
        return pickle.loads(self._content[start:stop])[place % GROUP]

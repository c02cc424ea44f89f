"""Samples in a form that loader processes share."""

import io
import pickle
from collections.abc import Sequence

import numpy as np

from handnet.structures import Sample, by_source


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
        self._starts = np.cumsum([0, *(buffer.write(pickle.dumps(s)) for s in samples)])
        self._content = buffer.getvalue()

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, place: int) -> Sample:
        return pickle.loads(self._content[self._starts[place] : self._starts[place + 1]])

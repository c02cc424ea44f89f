"""Keeping one source's held-out images out of another source's training."""

from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from handnet.data.splits.similarity import Thumbnails
from handnet.structures import Dataset
from handnet.utils.files import counted

# Under a fixed camera every frame is near every other, so only the nearest are left out.
MAX_NEAR = 0.2
# Each split, and one that its images must not be in. Test data is never touched.
CONFLICTS = (("val", "test"), ("train", "test"), ("train", "val"))


class Part(NamedTuple):
    dataset: Dataset
    thumbnails: dict[str, Thumbnails]  # of each split


def without_leaks(parts: dict[str, Part]) -> tuple[dict[str, Dataset], list[str]]:
    """The datasets, and what was left out of them."""
    leaks = {
        (name, split): np.zeros(len(samples), bool)
        for name, part in parts.items()
        for split, samples in part.dataset.splits.items()
    }
    notes = []
    for split, held_out in CONFLICTS:
        for (name, part), (other, theirs) in permutations(parts.items(), 2):
            kept = theirs.thumbnails[held_out][np.flatnonzero(~leaks[other, held_out])]
            found = _look_alikes(part.thumbnails[split], kept) & ~leaks[name, split]
            leaks[name, split] |= found
            if names := [part.dataset.splits[split][place].name for place in np.flatnonzero(found)]:
                notes.append(
                    f"Left out {split} images of {name} that look like {held_out} images of "
                    f"{other}: {counted(names)}."
                )
    datasets = {}
    for name, (dataset, _) in parts.items():
        splits = {
            split: [samples[place] for place in np.flatnonzero(~leaks[name, split])]
            for split, samples in dataset.splits.items()
        }
        datasets[name] = replace(dataset, splits=splits)
    return datasets, notes


def _look_alikes(own: Thumbnails, held_out: Thumbnails) -> np.ndarray:
    is_alike, pairs = own.are_copies(held_out), own.near(held_out)
    nearest_first = pairs[np.argsort(own.compare(held_out, pairs)[0], kind="stable"), 0]
    is_alike[list(dict.fromkeys(nearest_first))[: round(MAX_NEAR * len(own))]] = True
    return is_alike

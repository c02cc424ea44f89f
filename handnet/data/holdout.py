"""Making a validation split out of training data."""

import re
from dataclasses import replace

from handnet.config import SplitSettings
from handnet.errors import HandnetError
from handnet.files import digest_json
from handnet.structures import Dataset, Sample

ENOUGH_VIDEOS = 5  # with fewer, a whole video is too much to give up and too little to judge by


def with_validation(dataset: Dataset, settings: SplitSettings) -> Dataset:
    """The dataset with a validation split. Test data is untouched and no image is dropped."""
    train, val = dataset.splits["train"], dataset.splits["val"]
    if not train or (val and not settings.train_on_val):
        return dataset
    taken = {sample.name for sample in train}
    pool = train + [replace(s, name=f"val/{s.name}") if s.name in taken else s for s in val]
    held, method = _choose(pool, settings.holdout)
    if not held:
        raise HandnetError("one training image is too few to hold out validation data from")
    print(f"Held out {len(held)} of {len(pool)} training images for validation: {method}.")
    splits = {
        "train": [sample for sample in pool if sample.name not in held],
        "val": [sample for sample in pool if sample.name in held],
    }
    return replace(dataset, splits=dataset.splits | splits)


def _choose(samples: list[Sample], share: float) -> tuple[set[str], str]:
    videos = {sample.video for sample in samples}
    if None not in videos and len(videos) >= ENOUGH_VIDEOS:
        held = sorted(videos, key=digest_json)[: max(1, round(share * len(videos)))]
        return {sample.name for sample in samples if sample.video in held}, "whole videos"
    # Neighbouring frames look alike, so a block at the end leaks less than a scattered choice.
    sequences: dict[str, list[str]] = {}
    for sample in samples:
        sequence = sample.video or re.sub(r"\d+\.\w+$", "", sample.name)
        sequences.setdefault(sequence, []).append(sample.name)
    if all(len(names) == 1 for names in sequences.values()):
        sequences = {"": [sample.name for sample in samples]}
    names = {
        name
        for names in sequences.values()
        if len(names) > 1
        for name in sorted(names, key=_in_time)[-max(1, round(share * len(names))) :]
    }
    return names, "the end of each sequence"


def _in_time(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)

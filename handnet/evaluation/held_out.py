"""Keeping the images that a model has trained on out of its scores."""

from dataclasses import replace

from handnet.data.splits.seen import SeenImages
from handnet.errors import HandnetError
from handnet.models.model_config import ModelConfig
from handnet.structures import Dataset, Sample, has_hands
from handnet.utils.files import counted


def unseen_by(configs: list[ModelConfig], samples: list[Sample]) -> list[Sample]:
    seen = SeenImages.decode(data.seen for config in configs for data in config.data)
    return [sample for sample in samples if sample not in seen]


def without_seen(dataset: Dataset, split: str, config: ModelConfig) -> Dataset:
    """Prints what it leaves out, or cannot know. A training split stays whole."""
    samples = dataset.splits[split]
    unseen = unseen_by([config], samples)
    if split != "train" and len(config.data) < max(1, len(config.trained_on)):
        print("This model, or one that it started from, does not record its training images.")
    if len(unseen) == len(samples):
        return dataset
    names = sorted({sample.name for sample in samples} - {sample.name for sample in unseen})
    seen = f"the model has trained on {len(names):,} of the {len(samples):,} {split} images"
    if split == "train":
        print(f"Note that {seen}.")
        return dataset
    if has_hands(samples) and not has_hands(unseen):
        raise HandnetError(f"{seen}, and no hand is left to score it on")
    print(f"Since {seen}, those are left out: {counted(names)}.")
    return replace(dataset, splits=dataset.splits | {split: unseen})

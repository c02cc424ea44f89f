"""From a source's folder to the splits that training and scoring use."""

from pathlib import Path

from handnet.config import SplitSettings
from handnet.data.converted import write_dataset
from handnet.data.holdout import with_validation
from handnet.data.readers import read_dataset
from handnet.errors import HandnetError
from handnet.structures import Dataset


def convert_dataset(source: Path, out: Path, settings: SplitSettings) -> Dataset:
    dataset = with_validation(read_dataset(source), settings)
    if not any(dataset.splits.values()):
        raise HandnetError(f"the dataset in {source} has no images")
    write_dataset(dataset, out)
    print(describe(dataset))
    return dataset


def read_for_scoring(source: Path, split: str) -> Dataset:
    """The split as `convert_dataset` makes it by default."""
    if split == "test":
        return read_dataset(source, ("test",))
    return with_validation(read_dataset(source, ("train", "val")), SplitSettings())


def describe(dataset: Dataset) -> str:
    counts = "; ".join(
        f"{split} {len(samples):,} images, {sum(len(s.hands) for s in samples):,} hands"
        for split, samples in dataset.splits.items()
    )
    origin = " (generated data, not photographs)" if dataset.generated else ""
    return f"{dataset.name}{origin}: {counts}"

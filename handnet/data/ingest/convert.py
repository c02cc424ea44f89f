"""From a source's folder to the splits that training and scoring use."""

from collections.abc import Callable
from pathlib import Path

from handnet.config.settings import DataSettings
from handnet.data.dataset import IMAGES, check_replaceable, write_dataset
from handnet.data.ingest.scan import Scan, scan
from handnet.errors import HandnetError
from handnet.structures import Dataset
from handnet.utils.cache import Cache
from handnet.utils.files import copy_file


def convert_dataset(
    source: Path,
    out: Path,
    name: str,
    settings: DataSettings,
    to_train_on: bool = False,
    cache: Cache | None = None,
    copy: Callable[[Path, str], None] = copy_file,
) -> Dataset:
    refuse_writing_into(source, out)
    if source.resolve().is_relative_to((out / IMAGES).resolve()):
        raise HandnetError(f"writing to {out} would replace {source}; choose another folder")
    check_replaceable(out)
    dataset = accepted(scan(source, name, settings, to_train_on=to_train_on, cache=cache), settings)
    if not any(dataset.splits.values()):
        raise HandnetError(f"the dataset in {source} has no usable image")
    write_dataset(dataset, out, copy)
    print(describe(dataset))
    return dataset


def read_source(source: Path, name: str, settings: DataSettings) -> Dataset:
    return accepted(scan(source, name, settings), settings)


def accepted(found: Scan, settings: DataSettings) -> Dataset:
    """Prints what was decided, and refuses what could not be."""
    found.require_sound(settings.labels)
    print(*found.notes, sep="\n")
    if found.problems:
        heading = f"Leaving out the images with these problems ({len(found.problems):,}):"
        print(heading, *found.problems, sep="\n  ")
    return found.dataset


def refuse_writing_into(source: Path, target: Path) -> None:
    if target.resolve().is_relative_to(source.resolve()):
        raise HandnetError(f"{target} lies inside the source; choose a place outside {source}")


def describe(dataset: Dataset, name: str = "") -> str:
    counts = "; ".join(
        f"{split} {len(samples):,} images, {sum(s.hand_count for s in samples):,} hands"
        for split, samples in dataset.splits.items()
    )
    origin = " (generated data, not photographs)" if dataset.generated else ""
    origin += " (model-labelled)" * dataset.is_model_labelled
    return f"{name or dataset.name}{origin}: {counts}"

"""From a source's folder to the splits that training and scoring use."""

from pathlib import Path

from handnet.config import DataSettings
from handnet.data.converted import check_replaceable, write_dataset
from handnet.data.survey import Survey, survey
from handnet.errors import HandnetError
from handnet.structures import Dataset


def convert_dataset(source: Path, out: Path, name: str, settings: DataSettings) -> Dataset:
    refuse_writing_into(source, out)
    check_replaceable(out)
    dataset = read_source(source, name, settings)
    if not any(dataset.splits.values()):
        raise HandnetError(f"the dataset in {source} has no usable image")
    write_dataset(dataset, out)
    print(describe(dataset))
    return dataset


def read_source(
    source: Path, name: str, settings: DataSettings, only: str | None = None
) -> Dataset:
    """Prints what it decides, and refuses what it cannot."""
    found = survey(source, name, settings, only)
    found.require_sound(settings.labels)
    for line in findings(found):
        print(line)
    return found.dataset


def findings(found: Survey) -> list[str]:
    lines = list(found.notes)
    if found.problems:
        lines.append(f"Leaving out the images with these problems ({len(found.problems):,}):")
        lines += [f"  {problem}" for problem in found.problems]
    if found.leaks:
        lines.append(
            f"warning: identical images are in different splits ({len(found.leaks):,}), which "
            f"flatters the scores: {' = '.join(found.leaks[0])}. `handnet check` lists them all."
        )
    return lines


def refuse_writing_into(source: Path, target: Path) -> None:
    if target.resolve().is_relative_to(source.resolve()):
        raise HandnetError(f"{target} lies inside the source; choose a place outside {source}")


def describe(dataset: Dataset) -> str:
    counts = "; ".join(
        f"{split} {len(samples):,} images, {sum(s.hand_count for s in samples):,} hands"
        for split, samples in dataset.splits.items()
    )
    origin = " (generated data, not photographs)" if dataset.generated else ""
    return f"{dataset.name}{origin}: {counts}"

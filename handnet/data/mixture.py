"""Several converted datasets that train together: a folder for each, and `sources.json`."""

from dataclasses import replace
from pathlib import Path

from handnet.data.dataset import read_dataset, write_dataset
from handnet.errors import HandnetError
from handnet.structures import SPLITS, Dataset, Sample, Source
from handnet.utils.files import link_file, read_json, write_json

FORMAT_VERSION = 1
INDEX = "sources.json"
NAME = "mixture"


def write_mixture(parts: dict[Source, Dataset], folder: Path) -> None:
    """Its images are hard links to the parts' own."""
    for source, dataset in parts.items():
        write_dataset(dataset, folder / source.name, link_file)
    rows = [{"name": s.name, "weight": s.weight, "is_exhaustive": s.is_exhaustive} for s in parts]
    write_json(folder / INDEX, {"format_version": FORMAT_VERSION, "sources": rows})


def read_phase_data(folder: Path, splits: tuple[str, ...] = SPLITS) -> Dataset:
    """What the stage `convert` or `teach` wrote: a mixture, or one dataset."""
    if not (folder / INDEX).is_file():
        return read_dataset(folder, splits)
    index = read_json(folder / INDEX)
    if (version := index["format_version"]) > FORMAT_VERSION:
        raise HandnetError(f"{folder} has format_version {version}; upgrade handnet to read it")
    parts = []
    for source in (Source(**row) for row in index["sources"]):
        part = read_dataset(folder / source.name, splits)
        source = replace(source, is_model_labelled=part.is_model_labelled)
        own = {split: from_source(samples, source) for split, samples in part.splits.items()}
        parts.append(replace(part, splits=own))
    joined = {
        split: [sample for part in parts for sample in part.splits[split]] for split in splits
    }
    scored = [part for part in parts if not part.is_model_labelled] or parts
    name, labeller = NAME if len(scored) > 1 else scored[0].name, scored[0].labeller
    return Dataset(name, joined, all(part.generated for part in scored), tuple(parts), labeller)


def from_source(samples: list[Sample], source: Source) -> list[Sample]:
    return [replace(sample, source=source) for sample in samples]


def with_replay(own: list[Sample], earlier: list[Sample], fraction: float) -> list[Sample]:
    """The earlier sources keep their proportions, and together have that fraction of the crops."""
    own_weight, weight = (sum(s.weight for s in _sources(part)) for part in (own, earlier))
    factor = fraction / (1 - fraction) * own_weight / weight
    replayed = {
        s: replace(s, name=f"earlier {s.name}", weight=factor * s.weight) for s in _sources(earlier)
    }
    return own + [replace(sample, source=replayed[sample.source]) for sample in earlier]


def in_one_box_style(samples: list[Sample]) -> list[Sample]:
    """The box around a rotated rectangle is loose. Beside tight ones, it is tightened.

    A model's boxes have no say, since they may well be in the loose style.
    """
    rotated = {sample.source for sample in samples if any(hand.corners for hand in sample.hands)}
    if all(s.source in rotated for s in samples if s.hands and not s.source.is_model_labelled):
        return samples
    tight = {source: replace(source, tighten=True) for source in rotated}
    return [replace(s, source=tight.get(s.source, s.source)) for s in samples]


def _sources(samples: list[Sample]) -> list[Source]:
    return list(dict.fromkeys(sample.source for sample in samples))

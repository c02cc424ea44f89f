"""Reading a whole source: its dataset, what was decided on the way, and what is wrong with it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from handnet.config.settings import DataSettings, LabelSettings
from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import FileIndex
from handnet.data.ingest.classes import Classes, common_spellings, renamed
from handnet.data.ingest.detect_format import as_negatives, detect_format
from handnet.data.ingest.verify import VerifiedImage, verify_entries
from handnet.data.mixture import from_source
from handnet.data.splits.complete import complete_splits
from handnet.data.splits.copies import without_copies
from handnet.errors import HandnetError
from handnet.images import IMAGE_SUFFIXES
from handnet.structures import Dataset, Source
from handnet.utils.cache import Cache
from handnet.utils.files import counted

MAX_UNLABELLED = 0.05  # of the images; more suggest that the labelling is not finished
TEXT_SUFFIXES = (".json", ".xml", ".txt", ".csv", ".tsv", ".yaml", ".yml", ".names", ".md")


@dataclass
class SourceIndex:
    """What a detections file may refer to, in any split."""

    images: dict[Path, str | None] = field(default_factory=dict)  # each with its COCO id
    categories: dict[str, dict[str, str] | None] = field(default_factory=dict)  # None: no hand


@dataclass
class Scan:
    dataset: Dataset
    problems: list[str] = field(default_factory=list)  # `labels.skip_broken` passes over these
    obstacles: list[str] = field(default_factory=list)  # and not over these
    notes: list[str] = field(default_factory=list)
    labels: dict[str, Counter[str]] = field(default_factory=dict)  # boxes by split and class
    index: SourceIndex = field(default_factory=SourceIndex)
    images: dict[Path, VerifiedImage] = field(default_factory=dict)

    def require_sound(self, settings: LabelSettings) -> None:
        causes = []
        if self.problems and not settings.skip_broken:
            causes += [
                "\n  ".join([f"the source has problems ({len(self.problems):,}):", *self.problems]),
                "Mend them, or leave out the images concerned with the setting labels.skip_broken "
                "or with --skip-broken.",
            ]
        if causes or self.obstacles:
            raise HandnetError("\n".join(causes + self.obstacles))


def scan(
    folder: Path,
    name: str,
    settings: DataSettings,
    only: str | None = None,
    to_train_on: bool = False,
    among_others: bool = False,
    cache: Cache | None = None,
) -> Scan:
    """`name` is for a dataset that has none. `only` spares the other splits' images if it can.

    A converted dataset keeps every image, unless it is read `to_train_on`.
    """
    problems = Problems()
    result, labels = _read_labels(folder, name, settings, only, among_others, problems)
    given = {entry.split for entry in labels.entries}
    if is_alone := only in given and (only == "test" or not labels.is_own):
        labels.entries[:] = [entry for entry in labels.entries if entry.split == only]

    verified = verify_entries(labels.entries, labels.classes, labels.root, problems, cache)
    if empty_boxes := sum(each.empty_boxes for each in verified):
        result.notes.append(f"Dropped empty boxes: {empty_boxes:,}.")
    if to_train_on or not labels.is_converted:
        verified, notes = without_copies(verified)
        result.notes += notes
    splits, notes = complete_splits(verified, None if is_alone else settings.split, labels.is_own)
    if settings.labels.coverage == "some":
        splits = {
            split: from_source(part, Source(is_exhaustive=False)) for split, part in splits.items()
        }
    result.images = {each.sample.path: each for each in verified}
    result.dataset, result.notes = replace(result.dataset, splits=splits), result.notes + notes
    for split, samples in splits.items():
        result.labels[split] = Counter(n for s in samples for n in result.images[s.path].labels)
    return result


class _Labels(NamedTuple):
    entries: list[Entry]
    classes: Classes
    root: Path
    is_own: bool
    is_converted: bool


def _read_labels(
    folder: Path,
    name: str,
    settings: DataSettings,
    only: str | None,
    among_others: bool,
    problems: Problems,
) -> tuple[Scan, _Labels]:
    """The index of the source's files, which is large, ends with this call."""
    coverage = settings.labels.coverage
    source = (
        as_negatives(folder)
        if coverage == "none"
        else detect_format(folder, settings.labels.format)
    )
    files, result = source.files, Scan(source.identity(name), problems.lines)
    result.notes.append(f"Format: {source.format}.")
    entries = list(source.read(problems))
    files.forget_lookups()
    entries = _without_repeats(_relabelled(entries, settings, result), problems)
    classes = _choose_classes(entries, settings, result, source.is_own, among_others)
    if only and coverage == "none" and not any(entry.split for entry in entries):
        entries = [replace(entry, split=only) for entry in entries]
    if source.is_own:
        entries += _unlabelled(entries, files, problems, settings.labels, result)
        result.notes += _attributes_read(entries, classes) + _passed_over(files)
    result.index = _index(entries, classes, only)
    return result, _Labels(entries, classes, files.root, source.is_own, source.is_converted)


def _relabelled(entries: list[Entry], settings: DataSettings, result: Scan) -> list[Entry]:
    """Renamed, and in one spelling."""
    annotations = [raw for entry in entries for raw in entry.annotations]
    names = renamed({raw.label for raw in annotations}, settings.rename or {})
    for raw in annotations:
        raw.label = names[raw.label]
    spellings = common_spellings({raw.label for raw in annotations})
    for raw in annotations:
        raw.label = spellings[raw.label]
    if merged := [f"{old} as {new}" for old, new in sorted(spellings.items()) if old != new]:
        result.notes.append(f"Reading {', '.join(merged)}.")
    return entries


def _attributes_read(entries: list[Entry], classes: Classes) -> list[str]:
    """With counts, which give away a labelling tool's default that nobody changed."""
    hands = (raw for entry in entries for raw in entry.annotations if raw.label in classes.hands)
    counts = Counter(pair for raw in hands if raw.attributes for pair in raw.attributes.items())
    listing = (f"{name} {value} {count:,}" for (name, value), count in sorted(counts.items()))
    return [f"Hands with attributes: {', '.join(listing)}."] if counts else []


def _passed_over(files: FileIndex) -> list[str]:
    known = (*IMAGE_SUFFIXES, *TEXT_SUFFIXES)
    kinds = {
        "masks": sorted(files.masks),
        "other files": [
            path for path, parts in files.parts.items() if not parts[-1].endswith(known)
        ],
    }
    return [
        f"Passed over {kind}: {counted([*map(files.name, paths)])}."
        for kind, paths in kinds.items()
        if paths
    ]


def _index(entries: list[Entry], classes: Classes, only: str | None) -> SourceIndex:
    # Each COCO file has its own ids, so those of the split in question count most.
    annotations = (
        m for e in sorted(entries, key=lambda entry: entry.split == only) for m in e.annotations
    )
    categories = {m.category_id: classes.hands.get(m.label) for m in annotations if m.category_id}
    return SourceIndex({entry.image: entry.image_id for entry in entries}, categories)


def _without_repeats(entries: list[Entry], problems: Problems) -> list[Entry]:
    """An image may be in two label files, such as `all.json` and `train.json`, if they agree."""

    def content(entry: Entry) -> Counter[object]:
        return Counter((raw.label, raw.points) for raw in entry.annotations)

    kept: list[Entry] = []
    in_order = sorted(entries, key=lambda entry: (*entry.image.parts, "?" * (entry.split is None)))
    for _, (first, *repeats) in groupby(in_order, attrgetter("image")):
        earlier = [first]
        for entry in repeats:
            if content(first) != content(entry):
                cause = f"its image {entry.image.name} has other labels at {first.where}"
                problems.add(entry.where, cause, entry.image)
            elif not any(entry.split in (None, other.split) for other in earlier):
                earlier.append(entry)
        kept += earlier
    return kept


def _choose_classes(
    entries: list[Entry],
    settings: DataSettings,
    result: Scan,
    is_announced: bool,
    among_others: bool,
) -> Classes:
    names = {raw.label for entry in entries for raw in entry.annotations}
    try:
        classes = Classes.choose(names, settings.hands, among_others)
    except HandnetError as error:  # the rest of the scan is still of use
        result.obstacles.append(str(error))
        return Classes.choose(names, "all")
    result.notes += [str(classes)] * (is_announced and bool(names))
    return classes


def _unlabelled(
    entries: list[Entry],
    files: FileIndex,
    problems: Problems,
    settings: LabelSettings,
    result: Scan,
) -> list[Entry]:
    """Account for images that no label mentions, and return those that are to be background."""
    images = sorted(set(files.images) - {entry.image for entry in entries} - problems.images)
    if not images:
        return []
    count = f"{len(images):,} of {len(files.images):,} images have no label"
    count += f", such as {', '.join(map(files.name, images[:3]))}"
    if settings.unlabelled == "background":
        result.notes.append(f"{count}. They are taken to have no hand.")
        return [Entry(files.name(image), image, files.split_of(image)) for image in images]
    if settings.unlabelled == "stop" and len(images) > MAX_UNLABELLED * len(files.images):
        result.obstacles.append(
            f"{count}. If that is meant, set labels.unlabelled or --unlabelled to `background` "
            "(they have no hand) or to `skip` (leave them out)."
        )
    else:
        result.notes.append(f"{count}. They are left out.")
    return []

"""Finding the dataset in a folder, and the reader for it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handnet.data.dataset import read_dataset
from handnet.data.download.locations import GENERATED_NOTICE
from handnet.data.formats import (
    coco,
    converted,
    csv,
    cvat,
    egohands,
    labelme,
    labelstudio,
    negatives,
    oxford,
    viva,
    voc,
    yolo,
)
from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.signatures import UNREAD_TOOLS
from handnet.data.model_labelled import find_notice
from handnet.errors import HandnetError
from handnet.structures import PUBLISHED, Dataset
from handnet.utils.files import list_folders

LAYOUTS = {reader.NAME: reader for reader in (converted, oxford, egohands, viva)}
OWN = {reader.NAME: reader for reader in (coco, voc, yolo, csv, cvat, labelme, labelstudio)}
MAX_WRAPPERS = 3
READABLE = "COCO JSON, Pascal VOC, YOLO, CSV, CVAT XML, labelme or Label Studio JSON"


class DetectedFormat(NamedTuple):
    format: str
    files: FileIndex

    @property
    def is_own(self) -> bool:
        """Whether it is in a general format, and not a layout that handnet knows in full."""
        return self.format not in LAYOUTS

    @property
    def is_converted(self) -> bool:
        return self.format == converted.NAME

    def read(self, problems: Problems) -> Iterator[Entry]:
        return (LAYOUTS | OWN | {negatives.NAME: negatives})[self.format].read(self.files, problems)

    def identity(self, name: str) -> Dataset:
        """The dataset without its images. Published ones keep their names to themselves."""
        if self.is_converted:
            return read_dataset(self.files.root, splits=())
        own_name = f"own-{name}" if name in PUBLISHED else name
        is_generated = (self.files.root / GENERATED_NOTICE).exists()
        labeller = find_notice(self.files.root) if self.is_own else None
        return Dataset(own_name if self.is_own else self.format, {}, is_generated, (), labeller)


def detect_format(folder: Path, format: str = "auto") -> DetectedFormat:
    if format == "auto" and (layout := _find_layout(folder)):
        return DetectedFormat(layout[0], FileIndex(layout[1]))
    files = FileIndex(folder)
    examples = {
        name: files.name(found[0])
        for name, reader in OWN.items()
        if format in ("auto", name) and (found := reader.label_files(files))
    }
    if len(examples) > 1:
        listing = " and ".join(f"{name} ({example})" for name, example in examples.items())
        raise HandnetError(
            f"the source has labels in several formats: {listing}. "
            "Name one with the setting labels.format, or with --format."
        )
    if not examples:
        raise HandnetError(_why_no_labels(files, READABLE if format == "auto" else format))
    return DetectedFormat(next(iter(examples)), files)


def as_negatives(folder: Path) -> DetectedFormat:
    if not (files := FileIndex(folder)).images:
        raise HandnetError("the source has no image")
    return DetectedFormat(negatives.NAME, files)


def _why_no_labels(files: FileIndex, expected: str) -> str:
    for path, tool in files.tools.items():
        if tool in UNREAD_TOOLS:
            return (
                f"{files.name(path)} is in a format that handnet does not read: {tool}. "
                f"Export the labels as {expected}"
            )
    masks = f" It has {len(files.masks):,} masks, which are not read." * bool(files.masks)
    hint = " If they show no hand, set labels.coverage or --coverage to `none`." * bool(
        files.images
    )
    return f"the source has {len(files.images):,} images, and no labels as {expected}.{masks}{hint}"


def _find_layout(folder: Path) -> tuple[str, Path] | None:
    """A published or converted dataset, which has a root of its own below any wrappers."""
    level = [folder]
    for _ in range(MAX_WRAPPERS + 1):
        found = [
            (n, path) for path in level for n, kind in LAYOUTS.items() if kind.recognises(path)
        ]
        if len(found) > 1:
            raise HandnetError(
                f"both {found[0][1]} and {found[1][1]} are datasets; name one of them"
            )
        if found:
            return found[0]
        level = [path for parent in level for path in list_folders(parent)]
    return None

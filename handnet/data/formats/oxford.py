"""Oxford Hand (Mittal, Zisserman and Torr, BMVC 2011) in its original layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handnet.data.formats.annotations import Entry, Problems, RawAnnotation
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.matlab import as_points, read_structs
from handnet.data.formats.pairs import paired_files

NAME = "oxford"
FOLDERS = {
    "train": "training_dataset/training_data",
    "val": "validation_dataset/validation_data",
    "test": "test_dataset/test_data",
}
SIDES = {"L": "left", "R": "right"}


def recognises(root: Path) -> bool:
    folders = (root / folder / "annotations" for folder in FOLDERS.values())
    return any(any(folder.glob("*.mat")) for folder in folders)


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    for split, folder in FOLDERS.items():
        images, labels = f"{folder}/images", f"{folder}/annotations"
        for image, path in paired_files(files, images, labels, ".mat", problems):
            with problems.noted(name := files.name(path), image):
                entry = Entry(name, image, split, name=image.name)
                for number, struct in enumerate(read_structs(path, "boxes"), start=1):
                    with problems.noted(where := f"{name}, hand {number}", image):
                        entry.annotations.append(_raw_annotation(struct, where))
                yield entry


def _raw_annotation(struct: dict[str, Any], where: str) -> RawAnnotation:
    # Stored as (y, x). They are used unshifted, as the dataset's evaluation kit does.
    corners = tuple((x, y) for y, x in as_points([struct.get(key) for key in "abcd"]).tolist())
    side = SIDES.get(str(struct.get("handtype")))
    return RawAnnotation(
        where, corners, attributes={"side": side} if side else {}, has_heading=True
    )

"""Oxford Hand (Mittal, Zisserman and Torr, BMVC 2011) in its original layout."""

from pathlib import Path
from typing import Any

from handnet.data.matlab import as_points, read_structs
from handnet.errors import HandnetError
from handnet.files import list_files
from handnet.images import image_size
from handnet.structures import Hand, Sample, box_areas, enclosing_box

NAME = "oxford"
FOLDERS = {
    "train": "training_dataset/training_data",
    "val": "validation_dataset/validation_data",
    "test": "test_dataset/test_data",
}
SIDES = {"L": "left", "R": "right"}


def recognises(root: Path) -> bool:
    return any((root / folder).is_dir() for folder in FOLDERS.values())


def read_split(root: Path, split: str) -> list[Sample]:
    folder = root / FOLDERS[split]
    if not folder.is_dir():
        return []
    images = _by_stem(folder / "images", (".jpg", ".jpeg", ".png"))
    labels = _by_stem(folder / "annotations", (".mat",))
    if unpaired := sorted(images.keys() ^ labels.keys()):
        lone = (images | labels)[unpaired[0]]
        missing = "label file" if unpaired[0] in images else "image"
        raise HandnetError(f"{lone} has no matching {missing} ({len(unpaired)} unpaired in all)")
    return [_read_sample(images[stem], labels[stem]) for stem in images]


def _by_stem(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in list_files(folder):
        if path.suffix.lower() in suffixes and paths.setdefault(path.stem, path) != path:
            raise HandnetError(f"{paths[path.stem]} and {path} share a name; remove one")
    return paths


def _read_sample(image: Path, labels: Path) -> Sample:
    width, height = image_size(image)
    hands = (
        _read_hand(struct, width, height, where=f"{labels}, hand {number}")
        for number, struct in enumerate(read_structs(labels, "boxes"), start=1)
    )
    return Sample(image, image.name, width, height, tuple(hands))


def _read_hand(struct: dict[str, Any], width: int, height: int, where: str) -> Hand:
    # Stored as (y, x). They are used unshifted, as the dataset's evaluation kit does.
    corners = as_points([struct.get(corner) for corner in "abcd"], where)[:, ::-1]
    box = enclosing_box(corners).clip(0, [width, height] * 2)
    if box_areas(box) == 0:
        raise HandnetError(f"{where}: it has no area inside the {width}×{height} image")
    side = SIDES.get(str(struct.get("handtype")))
    return Hand(
        box=tuple(box.tolist()),
        corners=tuple((x, y) for x, y in corners.tolist()),
        attributes={"side": side} if side else {},
    )

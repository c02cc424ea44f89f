"""Reading one split's JSON file of a converted dataset."""

import posixpath
import re
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from handnet.errors import HandnetError
from handnet.rectangles import wrist_first
from handnet.structures import Hand, Sample, from_xywh
from handnet.utils.files import read_json

# An attribute's name also names a metric, a picture and a key of each detection.
ATTRIBUTE_NAME = re.compile(r"(?!(bbox|score|frame|file_name|\w*_score)$)[A-Za-z]\w*", re.ASCII)
SEPARATOR = re.compile(r"[/\\]")  # Windows follows both
SCHEMA_ERRORS = (KeyError, TypeError, ValueError)


class _Image(NamedTuple):
    id: int
    file_name: str
    width: int
    height: int
    video: str | None
    fingerprint: str | None


def read_split(path: Path, folder: str, are_wrists_first: bool) -> list[Sample]:
    """`folder` has its images. Rows are converted as they are parsed, which halves the memory."""
    hands = defaultdict[int, tuple[Hand, ...]](tuple)

    def converted(row: dict[str, Any]) -> Any:
        try:
            if "bbox" in row and "image_id" in row:
                hands[row["image_id"]] += (hand := _read_hand(row, are_wrists_first),)
                return hand
            if "file_name" in row and "id" in row:
                size, origin = (
                    (row["width"], row["height"]),
                    (row.get("video"), row.get("fingerprint")),
                )
                return _Image(row["id"], row["file_name"], *size, *origin)
        except SCHEMA_ERRORS as error:  # or it would be taken for a fault in the JSON
            raise _broken(path, error) from error
        return row

    coco = read_json(path, converted)
    try:
        _check_rows(coco, hands)
        root, images, samples = path.parent, coco["images"], []
        while images:  # each gives up its memory
            image = images.pop()
            samples.append(_sample(image, hands.pop(image.id, ()), root, folder))
    except SCHEMA_ERRORS as error:
        raise _broken(path, error) from error
    return samples[::-1]


def _broken(path: Path, error: Exception) -> HandnetError:
    return HandnetError(f"{path} breaks the schema: {error!r}")


def _check_rows(coco: dict[str, Any], hands: dict[int, Any]) -> None:
    for key, kind in (("images", _Image), ("annotations", Hand)):
        if wrong := [row for row in coco[key] if not isinstance(row, kind)]:
            raise ValueError(f"{wrong[0]} is incomplete")
    ids = Counter(image.id for image in coco["images"])
    if repeats := [number for number, count in ids.items() if count > 1]:
        raise ValueError(f"two images have the id {repeats[0]}")
    if strays := [number for number in hands if number not in ids]:
        raise ValueError(f"there is no image {strays[0]}")


def _sample(image: _Image, hands: tuple[Hand, ...], root: Path, folder: str) -> Sample:
    parent, name = posixpath.split(image.file_name)
    if ".." in SEPARATOR.split(image.file_name):
        raise ValueError(f"{image.file_name} lies outside the dataset")
    sibling, start = _place_of(root, folder, parent)
    origin = image.video, str(image.id), image.fingerprint
    return Sample(sibling.with_name(name), start + name, image.width, image.height, hands, *origin)


@lru_cache(4096, typed=True)  # a `ShardedPath` equals a plain one
def _place_of(root: Path, folder: str, parent: str) -> tuple[Path, str]:
    """A path to make its files' from, as `list_files` does, and how their names begin."""
    path = Path(parent, "_")
    return root / path, path.relative_to(folder).as_posix().removesuffix("_")


def _read_hand(label: dict[str, Any], is_wrist_first: bool) -> Hand:
    if not all(side > 0 for side in label["bbox"][2:]):
        raise ValueError(f"annotation {label['id']} has no area")
    points = label.get("corners")
    if "angle" in label:
        points = wrist_first(np.array(label["corners"], float), label["angle"]).tolist()
    corners = tuple((x, y) for x, y in points) if points else None
    has_heading = bool(corners) and (is_wrist_first or "angle" in label)
    attributes = _shared(*dict(label.get("attributes", {})).items())
    ignored = bool(label.get("iscrowd"))
    return Hand(from_xywh(label["bbox"]), corners, attributes, ignored, has_heading)


@lru_cache(4096)
def _shared(*attributes: tuple[str, str]) -> dict[str, str]:
    """Hands that are alike share one dict."""
    for name, value in attributes:
        if not (ATTRIBUTE_NAME.fullmatch(name) and isinstance(value, str) and value):
            raise ValueError(f"{name!r}: {value!r} cannot be an attribute")
    return dict(attributes)

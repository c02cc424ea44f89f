"""COCO JSON: any number of files, each with `images`, `annotations` and `categories`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from handnet.data.formats.annotations import (
    Entry,
    Problems,
    RawAnnotation,
    box_points,
    number,
    outline_points,
    rotated_points,
)
from handnet.data.formats.box_attributes import hand_attributes
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.paths import split_of_list
from handnet.data.formats.records import Id, Record, as_id, read_document, records_in
from handnet.data.formats.signatures import plain_head
from handnet.errors import HandnetError
from handnet.rectangles import wrist_first
from handnet.structures import Point

NAME = "coco"
KEYS = (b'"annotations"', b'"file_name"')  # so that a cut-off file is recognised, and reported

Bbox = tuple[float, float, float, float] | tuple[()] | None


class Category(Record):
    id: Id
    name: str


class Image(Record):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class Annotation(Record):
    image_id: Id
    category_id: Id
    bbox: Bbox = None
    segmentation: Any = None
    keypoints: Any = None
    iscrowd: bool | None = False
    ignore: bool | None = False
    rotation: float | None = None
    corners: Any = None  # with `angle`, as handnet writes them
    angle: Any = None
    attributes: Any = None  # CVAT's, which include the rotation
    # COCO-WholeBody's, on a person
    lefthand_box: Bbox = None
    righthand_box: Bbox = None
    lefthand_valid: bool = True
    righthand_valid: bool = True

    @property
    def extras(self) -> dict[str, Any]:
        return self.attributes if isinstance(self.attributes, dict) else {}


def label_files(files: FileIndex) -> list[Path]:
    return [path for path in files.written_by(None, ".json") if _is_coco(path)]


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    for path in label_files(files):
        with problems.noted(files.name(path)):
            yield from _read_file(path, files, problems)


def _is_coco(path: Path) -> bool:
    content = plain_head(path, count=-1)
    is_list = content.lstrip().startswith(b"[")  # of detections
    return not is_list and any(key in content for key in KEYS)


def _read_file(path: Path, files: FileIndex, problems: Problems) -> list[Entry]:
    name, split, document = files.name(path), split_of_list(files.parts[path]), read_document(path)
    if "annotations" not in document:  # COCO's own lists of unlabelled images are like this
        return []
    categories = map(Category.parse, records_in(document, "categories"))
    classes = {category.id: category.name for category in categories}

    entries: dict[str, Entry | None] = {}  # None for an image that has a problem already
    for index, record in enumerate(records_in(document, "images")):
        with problems.noted(where := f"{name}, images[{index}]"):
            image = Image.parse(record)
            if image.id in entries:
                if namesake := entries[image.id]:
                    problems.images.add(namesake.image)
                raise HandnetError(f"another image has the id {image.id} too")
            entries[image.id] = None
            found = files.find(image.file_name, path)
            size = (image.width, image.height) if image.width and image.height else None
            own_split = split or files.split_of(found)
            entries[image.id] = Entry(where, found, own_split, size=size, image_id=image.id)

    for index, record in enumerate(records_in(document, "annotations")):
        where, entry = f"{name}, annotations[{index}]", entries.get(as_id(record.get("image_id")))
        with problems.noted(where, entry.image if entry else None):
            annotation = Annotation.parse(record)
            if annotation.image_id not in entries:
                raise HandnetError(f"no image has the id {annotation.image_id}")
            if entry:
                entry.annotations += _raw_annotations(annotation, classes, where)
    return [entry for entry in entries.values() if entry]


def _raw_annotations(
    annotation: Annotation, classes: dict[str, str], where: str
) -> list[RawAnnotation]:
    category, ignored = annotation.category_id, bool(annotation.iscrowd or annotation.ignore)
    if classes and category not in classes:
        raise HandnetError(f"no category has the id {category}")
    if annotation.lefthand_box is None and annotation.righthand_box is None:
        label = classes.get(category, category)
        corners = _wrist_first(annotation)
        points = corners or _points(annotation)
        raw = RawAnnotation(where, points, label, ignored, category_id=category)
        raw.attributes, raw.has_heading = hand_attributes(annotation.extras), bool(corners)
        return [raw]
    if ignored:  # a crowd of people, whose hands are not labelled
        return [RawAnnotation(where, _points(annotation), ignored=True)]
    hands = {
        "left_hand": (annotation.lefthand_box, annotation.lefthand_valid),
        "right_hand": (annotation.righthand_box, annotation.righthand_valid),
    }
    return [
        RawAnnotation(where, box_points(*box), label, ignored=not is_valid)
        for label, (box, is_valid) in hands.items()
        if box and all(box[2:])
    ]


def _wrist_first(annotation: Annotation) -> tuple[Point, ...] | None:
    """Other tools use either key alone, for something else."""
    if annotation.corners is None or annotation.angle is None:
        return None
    if np.shape(pairs := np.array(annotation.corners, object)) != (4, 2):
        raise HandnetError("beside an angle, corners must be four pairs of x and y")
    corners = np.array([[number(x), number(y)] for x, y in pairs])
    ordered = wrist_first(corners, number(annotation.angle, "the angle"))
    return tuple((x, y) for x, y in ordered.tolist())


def _points(annotation: Annotation) -> tuple[Point, ...]:
    """Some tools write a bbox of zeros beside the shape that was drawn."""
    if annotation.bbox and all(annotation.bbox[2:]):
        rotation = annotation.rotation or annotation.extras.get("rotation") or 0
        degrees = number(rotation, "the rotation")
        return rotated_points(box_points(*annotation.bbox), degrees)
    try:
        if outline := _outline(annotation.segmentation) or _visible(annotation.keypoints):
            return outline_points(outline)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise HandnetError(
            "it has no bbox, and its segmentation or keypoints are malformed"
        ) from None
    if annotation.bbox:
        return box_points(*annotation.bbox)
    raise HandnetError("it has no bbox, polygon, mask or keypoints")


def _outline(segmentation: Any) -> list[float]:
    if isinstance(segmentation, dict):
        return _mask_outline(segmentation)
    rings = (ring if isinstance(ring, list) else [ring] for ring in segmentation or [])
    return [number(value) for ring in rings for value in ring]


def _mask_outline(runs: dict[str, Any]) -> list[float]:
    from pycocotools import mask  # few datasets need it

    height, width = runs["size"]
    if min(height, width) < 1:
        raise ValueError
    packed = mask.frPyObjects(runs, height, width) if isinstance(runs["counts"], list) else runs
    x, y, across, down = mask.toBbox(packed).tolist()
    return [x, y, x + across, y + down] if across else []


def _visible(keypoints: Any) -> list[float]:
    values = [number(value) for value in keypoints or []]
    triples = zip(values[::3], values[1::3], values[2::3], strict=True)
    return [value for x, y, visibility in triples if visibility > 0 for value in (x, y)]

"""COCO JSON: any number of files, each with `images`, `annotations` and `categories`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from handnet.data.formats.inventory import Inventory
from handnet.data.formats.labels import (
    Entry,
    Mark,
    Problems,
    box_points,
    outline_points,
    read_text,
)
from handnet.data.formats.paths import split_of_list
from handnet.errors import HandnetError

NAME = "coco"
KEYS = (b'"annotations"', b'"file_name"')  # so that a cut-off file is recognised, and reported


def _as_id(value: Any) -> Any:
    """7, 7.0 and "7" are one id."""
    return str(value).removesuffix(".0") if isinstance(value, int | float | str) else None


Id = Annotated[str, BeforeValidator(_as_id)]


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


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
    bbox: tuple[float, float, float, float] | tuple[()] | None = None
    segmentation: Any = None
    iscrowd: bool | None = False
    ignore: bool | None = False


R = TypeVar("R", bound=Record)


def label_files(files: Inventory) -> list[Path]:
    return [path for path in files.with_suffix(".json") if _is_coco(path)]


def read(files: Inventory, problems: Problems) -> Iterator[Entry]:
    for path in label_files(files):
        with problems.noted(files.name(path)):
            yield from _read_file(path, files, problems)


def _is_coco(path: Path) -> bool:
    content = path.read_bytes().replace(b"\0", b"").removeprefix(b"\xef\xbb\xbf")
    is_list = content.lstrip().startswith(b"[")  # of detections
    return not is_list and any(key in content for key in KEYS)


def _read_file(path: Path, files: Inventory, problems: Problems) -> list[Entry]:
    name, split = files.name(path), split_of_list(files.parts[path])
    try:
        document = json.loads(read_text(path))
    except ValueError as error:
        raise HandnetError(f"it is not valid JSON: {error}") from None
    if "annotations" not in document:  # COCO's own lists of unlabelled images are like this
        return []
    categories = [_parse(Category, record) for record in _records(document, "categories")]
    classes = {category.id: category.name for category in categories}

    entries: dict[str, Entry | None] = {}  # None for an image that has a problem already
    for index, record in enumerate(_records(document, "images")):
        with problems.noted(where := f"{name}, images[{index}]"):
            image = _parse(Image, record)
            if image.id in entries:
                if namesake := entries[image.id]:
                    problems.images.add(namesake.image)
                raise HandnetError(f"another image has the id {image.id} too")
            entries[image.id] = None
            found = files.find(image.file_name, path)
            size = (image.width, image.height) if image.width and image.height else None
            entries[image.id] = Entry(where, found, split or files.split_of(found), size=size)

    for index, record in enumerate(_records(document, "annotations")):
        where, entry = f"{name}, annotations[{index}]", entries.get(_as_id(record.get("image_id")))
        with problems.noted(where, entry.image if entry else None):
            annotation = _parse(Annotation, record)
            if annotation.image_id not in entries:
                raise HandnetError(f"no image has the id {annotation.image_id}")
            if entry:
                entry.marks.append(_mark(annotation, classes, where))
    return [entry for entry in entries.values() if entry]


def _mark(annotation: Annotation, classes: dict[str, str], where: str) -> Mark:
    category = annotation.category_id
    if classes and category not in classes:
        raise HandnetError(f"no category has the id {category}")
    try:
        points = (
            box_points(*annotation.bbox)
            if annotation.bbox
            else outline_points([float(n) for ring in annotation.segmentation for n in ring])
        )
    except (TypeError, ValueError):
        raise HandnetError("it has neither a bbox nor a polygon") from None
    ignored = bool(annotation.iscrowd or annotation.ignore)
    return Mark(where, points, classes.get(category, category), ignored)


def _records(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    records = document.get(key) or []
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise HandnetError(f"`{key}` must be a list of objects")
    return records


def _parse(kind: type[R], record: dict[str, Any]) -> R:
    try:
        return kind.model_validate(record)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        cause = f"cannot be {record[key]!r}" if key in record else "is missing"
        raise HandnetError(f"the {kind.__name__.lower()}'s {key} {cause}") from None

"""Pascal VOC: an XML file for each image."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from handnet.data.formats.annotations import (
    Entry,
    Problems,
    RawAnnotation,
    centred_points,
    is_true,
    number,
    rotated_points,
)
from handnet.data.formats.box_attributes import hand_attributes
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.split_lists import listed_splits, split_lists
from handnet.data.formats.xml_tree import LINE, parse_xml
from handnet.errors import HandnetError
from handnet.structures import Point

NAME = "voc"


def label_files(files: FileIndex) -> list[Path]:
    paths = files.written_by(None, ".xml")
    return [path for path in paths if files.namesakes(path) or b"<annotation" in path.read_bytes()]


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    listed = listed_splits(files, split_lists(files), problems)
    for path in label_files(files):
        name = files.name(path)
        with problems.noted(name, next(iter(files.twins(path)), None)):
            if (root := parse_xml(path)).tag != "annotation":
                raise HandnetError(f"its outermost element is <{root.tag}>, not VOC's <annotation>")
            image = files.image_of(path, _text(root, "filename") or _text(root, "path"))
            entry = Entry(name, image, listed.get(image) or files.split_of(path, image))
            width, height = (number(_text(root, f"size/{s}") or 0, s) for s in ("width", "height"))
            entry.size = (width, height) if width and height else None
            # VOC's own hands are parts of a person.
            for element in (*root.iter("object"), *root.iterfind("object/part[bndbox]")):
                with problems.noted(where := f"{name}:{element.get(LINE)}", image):
                    entry.annotations.append(_raw_annotation(element, where))
            yield entry


def _raw_annotation(element: Element, where: str) -> RawAnnotation:
    extras = {_text(a, "name"): _text(a, "value") for a in element.iterfind("attributes/attribute")}
    points = _points(element, extras)
    if not (label := _text(element, "name")):
        raise HandnetError("the object has no name")
    ignored = is_true(_text(element, "difficult"))
    return RawAnnotation(where, points, label, ignored, attributes=hand_attributes(extras))


def _points(element: Element, extras: dict[str, str]) -> tuple[Point, ...]:
    def numbers(parent: str, *keys: str) -> list[float]:
        return [number(_text(element, f"{parent}/{key}"), key) for key in keys]

    if element.find("robndbox") is not None:  # roLabelImg's, in radians
        *box, angle = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return rotated_points(centred_points(*box), math.degrees(angle))
    left, top, right, bottom = numbers("bndbox", "xmin", "ymin", "xmax", "ymax")
    degrees = number(extras.get("rotation") or 0, "the rotation")  # CVAT's
    return rotated_points(((left, top), (right, bottom)), degrees)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()

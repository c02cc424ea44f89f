"""CVAT's own XML, for images and for video."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from handnet.data.formats.annotations import (
    Entry,
    Problems,
    RawAnnotation,
    box_points,
    ellipse_points,
    is_true,
    number,
    outline_points,
    rotated_points,
)
from handnet.data.formats.box_attributes import hand_attributes
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.paths import split_of_list, split_of_words
from handnet.data.formats.xml_tree import LINE, parse_xml
from handnet.errors import HandnetError
from handnet.structures import Point

NAME = "cvat"


def label_files(files: FileIndex) -> list[Path]:
    return files.written_by(NAME, ".xml")


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    for path in label_files(files):
        with problems.noted(files.name(path)):
            yield from _read_file(path, files, problems)


def _read_file(path: Path, files: FileIndex, problems: Problems) -> list[Entry]:
    name, root = files.name(path), parse_xml(path)
    entries: dict[Path, Entry] = {}

    def entry_of(reference: str, holder: Element, where: str) -> Entry:
        subset = holder.get("subset", "")  # a project's export has a folder for each
        image = files.find(f"{subset}/{reference}" if subset else reference, path)
        split = split_of_words(subset.lower()) or split_of_list(files.parts[path])
        return entries.setdefault(image, Entry(where, image, split or files.split_of(image)))

    def add(entry: Entry, shape: Element, label: str | None) -> None:
        with problems.noted(where := f"{name}:{shape.get(LINE)}", entry.image):
            if not label:
                raise HandnetError(f"the {shape.tag} has no label")
            if not is_true(shape.get("outside")):
                entry.annotations.append(_raw_annotation(shape, label, where))

    for image in root.iterfind("image"):
        with problems.noted(where := f"{name}:{image.get(LINE)}"):
            entry = entry_of(image.get("name", ""), image, where)
            width, height = (number(image.get(side) or 0, side) for side in ("width", "height"))
            entry.size = (width, height) if width and height else None
            for shape in (child for child in image if child.tag != "tag"):
                add(entry, shape, shape.get("label"))
    for track in root.iterfind("track"):
        for shape in track:
            with problems.noted(where := f"{name}:{shape.get(LINE)}"):
                frame = int(number(shape.get("frame"), "the frame"))
                add(entry_of(f"frame_{frame:06}", track, where), shape, track.get("label"))
    return list(entries.values())


def _raw_annotation(shape: Element, label: str, where: str) -> RawAnnotation:
    extras = {each.get("name", ""): each.text for each in shape.iterfind("attribute")}
    return RawAnnotation(where, _points(shape), label, attributes=hand_attributes(extras))


def _points(shape: Element) -> tuple[Point, ...]:
    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key), key) for key in keys]

    degrees = number(shape.get("rotation") or 0, "the rotation")
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        return rotated_points(((left, top), (right, bottom)), degrees)
    if shape.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        return ellipse_points(x, y, rx, ry, degrees)
    if shape.tag == "mask":
        return box_points(*numbers("left", "top", "width", "height"))
    # A skeleton has an element for each of its points.
    parts = (part for part in shape.iter() if not is_true(part.get("outside")))
    values = [text for part in parts for text in re.findall(r"[^,;\s]+", part.get("points", ""))]
    if not values or len(values) % 2:
        raise HandnetError(f"no box can be made of this <{shape.tag}>")
    return outline_points([*map(number, values)])

"""YOLO: a text file for each image, with a row for each box, rotated box or polygon."""

import re
from collections.abc import Iterator
from pathlib import Path

from handnet.data.formats.inventory import Inventory
from handnet.data.formats.labels import (
    Entry,
    Mark,
    Problems,
    centred_points,
    number,
    outline_points,
    read_text,
)
from handnet.data.formats.split_lists import listed_splits, split_lists
from handnet.data.formats.yolo_project import Project, is_class_list
from handnet.errors import HandnetError
from handnet.structures import Point

NAME = "yolo"
ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d[\d.]*([ \t,;]+[-+\d.eE]+){4}")


def label_files(files: Inventory) -> list[Path]:
    lists = split_lists(files)

    def is_label(path: Path) -> bool:
        if path in lists or is_class_list(path):
            return False
        if files.namesakes(path):
            return True
        content = path.read_bytes()  # its image is missing, or it is a note of some kind
        return bool(ROW.match(content)) or ("labels" in files.parts[path] and not content.strip())

    return list(filter(is_label, files.with_suffix(".txt")))


def read(files: Inventory, problems: Problems) -> Iterator[Entry]:
    project = Project(files, problems)
    listed = listed_splits(files, split_lists(files) | project.lists, problems)
    for path in label_files(files):
        name = files.name(path)
        with problems.noted(name, next(iter(files.twins(path)), None)):
            image, classes = files.image_of(path), project.classes_for(path)
            split = listed.get(image) or files.split_of(image, path) or project.split_of(image)
            entry = Entry(name, image, split)
            for line_number, line in enumerate(read_text(path).splitlines(), start=1):
                if fields := _fields(line):
                    with problems.noted(where := f"{name}:{line_number}", image):
                        label = _class(fields[0], classes)
                        points = _points([*map(number, fields[1:])], project.has_keypoints)
                        entry.marks.append(Mark(where, points, label, is_relative=True))
            yield entry


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0].replace(";", " ")
    if len(line.split()) >= 5:  # then a comma between digits is a decimal one
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return line.replace(",", " ").split()


def _class(text: str, classes: dict[int, str]) -> str:
    index = number(text, "the class")
    if index < 0 or not index.is_integer():
        raise HandnetError(f"the class must be a whole number from 0, not {text}")
    if classes and int(index) not in classes:
        raise HandnetError(f"the class {text} is not among the {len(classes)} that are named")
    return classes.get(int(index), str(int(index)))


def _points(values: list[float], has_keypoints: bool) -> tuple[Point, ...]:
    visibilities = values[6::3]
    is_pose = len(values) % 3 == 1 and len(visibilities) > 2 and set(visibilities) <= {0, 1, 2}
    if len(values) == 4 or (len(values) > 4 and (has_keypoints or is_pose)):
        return centred_points(*values[:4])
    if len(values) == 8:
        return tuple(zip(values[::2], values[1::2], strict=True))
    if len(values) >= 6 and len(values) % 2 == 0:
        return outline_points(values)
    raise HandnetError(
        f"{len(values)} numbers follow the class; a box has 4, and a polygon x and y for each point"
    )

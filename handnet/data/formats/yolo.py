"""YOLO: a text file for each image, with a row for each box, rotated box or polygon."""

import re
from collections.abc import Iterator
from pathlib import Path

from handnet.data.formats.annotations import (
    Entry,
    Problems,
    RawAnnotation,
    centred_points,
    number,
    read_text,
)
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.split_lists import listed_splits, split_lists
from handnet.data.formats.yolo_project import Project, is_class_list
from handnet.data.formats.yolo_rows import Layout, Row
from handnet.errors import HandnetError

NAME = "yolo"
ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d[\d.]*([ \t,;]+[-+\d.eE]+){4}")


def label_files(files: FileIndex) -> list[Path]:
    lists = split_lists(files)

    def is_label(path: Path) -> bool:
        if path in lists or is_class_list(path):
            return False
        if files.twins(path) or files.namesakes(path):
            return True
        content = path.read_bytes()  # its image is missing, or it is a note of some kind
        return bool(ROW.match(content)) or ("labels" in files.parts[path] and not content.strip())

    return list(filter(is_label, files.written_by(None, ".txt")))


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    project = Project(files, problems)
    listed = listed_splits(files, split_lists(files) | project.lists, problems)
    entries: list[Entry] = []
    unclear: list[tuple[Entry, RawAnnotation, Row]] = []  # until all rows are known
    for path in label_files(files):
        name = files.name(path)
        with problems.noted(name, next(iter(files.twins(path)), None)):
            image, classes = files.image_of(path), project.classes_for(path)
            split = listed.get(image) or files.split_of(image, path) or project.split_of(image)
            entry = Entry(name, image, split)
            for line_number, line in enumerate(read_text(path).splitlines(), start=1):
                if fields := _fields(line):
                    with problems.noted(where := f"{name}:{line_number}", image):
                        _refuse_bare_pixels(fields)
                        label = _class(fields[0], classes)
                        row = [*map(number, fields[1:])]
                        points = centred_points(*row) if len(row) == 4 else ()
                        raw = RawAnnotation(where, points, label, is_relative=True)
                        entry.annotations.append(raw)
                        unclear += [] if points else [(entry, raw, row)]
            entries.append(entry)
    layout = Layout.of([row for *_, row in unclear], project.has_keypoints)
    for entry, raw, row in unclear:
        with problems.noted(raw.where, entry.image):
            raw.points = layout.points(row)
        if not raw.points:
            entry.annotations.remove(raw)
    return iter(entries)


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0].replace(";", " ")
    if "," in line and len(line.split()) >= 5:  # then a comma between digits is a decimal one
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return line.replace(",", " ").split()


def _class(text: str, classes: dict[int, str]) -> str:
    index = number(text, "the class")
    if index < 0 or not index.is_integer():
        raise HandnetError(f"the class must be a whole number from 0, not {text}")
    if classes and int(index) not in classes:
        raise HandnetError(f"the class {text} is not among the {len(classes)} that are named")
    return classes.get(int(index), str(int(index)))


def _refuse_bare_pixels(fields: list[str]) -> None:
    if len(fields) == 4 and max(map(number, fields[1:])) > 2:
        raise HandnetError(
            "the row has no class, and its pixels could be two corners, a corner and a size, or a "
            "centre and a size. YOLO has a class, then a centre and a size from 0 to 1; pixels go "
            "in a CSV file with a header"
        )

"""Pictures that are said to show no hand. They need no labels, and none are read."""

from collections.abc import Iterator

from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import FileIndex

NAME = "pictures without hands"


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    return (Entry(files.name(image), image, files.split_of(image)) for image in files.images)

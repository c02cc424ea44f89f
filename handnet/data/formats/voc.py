"""Pascal VOC: an XML file for each image."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from handnet.data.formats.inventory import Inventory
from handnet.data.formats.labels import Entry, Mark, Problems, number
from handnet.data.formats.split_lists import listed_splits, split_lists
from handnet.errors import HandnetError

NAME = "voc"
LINE = "line"


def label_files(files: Inventory) -> list[Path]:
    paths = files.with_suffix(".xml")
    return [path for path in paths if files.namesakes(path) or b"<annotation" in path.read_bytes()]


def read(files: Inventory, problems: Problems) -> Iterator[Entry]:
    listed = listed_splits(files, split_lists(files), problems)
    for path in label_files(files):
        name = files.name(path)
        with problems.noted(name, next(iter(files.twins(path)), None)):
            root = _parse(path)
            image = files.image_of(path, _text(root, "filename") or _text(root, "path"))
            entry = Entry(name, image, listed.get(image) or files.split_of(path, image))
            width, height = (number(_text(root, f"size/{s}") or 0, s) for s in ("width", "height"))
            entry.size = (width, height) if width and height else None
            # VOC's own hands are parts of a person.
            for element in (*root.iter("object"), *root.iterfind("object/part[bndbox]")):
                with problems.noted(where := f"{name}:{element.get(LINE)}", image):
                    entry.marks.append(_mark(element, where))
            yield entry


def _parse(path: Path) -> Element:
    """With each element's line as an attribute, which ElementTree's own parser does not keep."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler = lambda tag, _: builder.start(
        tag.lower(), {LINE: str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes().lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise HandnetError(f"it is not valid XML: {error}") from None
    if (root := builder.close()).tag != "annotation":
        raise HandnetError(f"its outermost element is <{root.tag}>, not VOC's <annotation>")
    return root


def _mark(element: Element, where: str) -> Mark:
    keys = "xmin", "ymin", "xmax", "ymax"
    left, top, right, bottom = (number(_text(element, f"bndbox/{key}"), key) for key in keys)
    if not (label := _text(element, "name")):
        raise HandnetError("the object has no name")
    ignored = _text(element, "difficult").lower() in ("1", "true", "yes")
    return Mark(where, ((left, top), (right, bottom)), label, ignored)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()

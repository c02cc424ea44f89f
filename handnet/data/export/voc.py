"""Pascal VOC, with the list of classes that CVAT wants."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from handnet.data.export.classes import class_of, other_attributes
from handnet.errors import HandnetError
from handnet.structures import Hand, Sample
from handnet.utils.files import write_json, write_text

IMAGES = "JPEGImages"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_labels(root: Path, splits: dict[str, list[Sample]], classes: list[str]) -> None:
    for split, samples in splits.items():
        stems = [Path(sample.name).stem for sample in samples]
        write_text(root / "ImageSets" / "Main" / f"{split}.txt", "\n".join(stems) + "\n")
        for stem, sample in zip(stems, samples, strict=True):
            write_text(root / "Annotations" / f"{stem}.xml", _annotation(sample))
    if any(":" in name or name.startswith("#") for name in classes):  # a label map cannot say these
        write_json(root / "dataset_meta.json", {"labels": classes})
    else:
        write_text(root / "labelmap.txt", "".join(f"{name}:::\n" for name in classes))


def _annotation(sample: Sample) -> str:
    root = _element("annotation", folder=IMAGES, filename=sample.name)
    root.append(_element("size", width=sample.width, height=sample.height, depth=3))
    root.extend([*map(_object, sample.hands)])
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _object(hand: Hand) -> Element:
    name, difficult = class_of(hand), int(hand.ignored)
    element = _element("object", name=name, pose="Unspecified", truncated=0, difficult=difficult)
    # Whole numbers have no point, for the readers that take only those.
    left, top, right, bottom = (f"{round(value, 6):.12g}" for value in hand.box)
    element.append(_element("bndbox", xmin=left, ymin=top, xmax=right, ymax=bottom))
    if attributes := other_attributes(hand):
        pairs = [_element("attribute", name=key, value=value) for key, value in attributes.items()]
        SubElement(element, "attributes").extend(pairs)
    return element


def _element(tag: str, **children: object) -> Element:
    element = Element(tag)
    for name, value in children.items():
        if NOT_XML.search(text := str(value)):
            raise HandnetError(f"{text!r} has a character that XML cannot hold")
        SubElement(element, name).text = text
    return element

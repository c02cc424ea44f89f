"""Telling by its content which tool wrote a file. A file that is cut off is still recognised."""

import re
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 1 << 20


class Signature(NamedTuple):
    tool: str
    suffixes: tuple[str, ...]
    patterns: tuple[bytes, ...] = ()  # all of which it has


_NUMBER = rb"[-+\d.eE]+"
_STUDIO_SHAPE = rb'"(rectangle|polygon|ellipse|keypoint|brush)(labels)?"|"original_width"'
# The first that fits decides.
READ = (
    Signature("labelme", (".json",), (rb'"shapes"\s*:', rb'"(imagePath|imageData|shape_type)"')),
    Signature("labelstudio", (".json",), (rb'\A\s*\[|"result"\s*:', _STUDIO_SHAPE)),
    Signature("labelstudio", (".json",), (rb'"data"\s*:\s*\{', rb'"result"\s*:\s*\[')),
    Signature("cvat", (".xml",), (rb"<annotations[\s>]", rb"<(image|track|meta|version)[\s>]")),
)
NOT_READ = (
    Signature("VIA (the VGG Image Annotator)", (".csv", ".json"), (rb"shape_attributes|_via_",)),
    Signature("Label Studio's CSV", (".csv", ".tsv"), (rb"original_width", rb"annotation_id")),
    Signature("SageMaker Ground Truth", (".manifest", ".jsonl"), (rb'"source-ref"',)),
    Signature("Hugging Face's imagefolder", ("metadata.jsonl", "metadata.csv"), (rb"\bobjects\b",)),
    Signature("Labelbox", (".json", ".ndjson"), (rb'"data_row"|"Labeled Data"',)),
    Signature("Create ML", (".json",), (rb"\A\s*\[", rb'"annotations?"', rb'"coordinates"')),
    Signature("Supervisely", (".json",), (rb'"classTitle"',)),
    Signature("V7 Darwin", (".json",), (rb'"item"\s*:', rb'"slot_names"|"bounding_box"')),
    Signature("VoTT", (".json",), (rb'"asset"', rb'"boundingBox"')),
    Signature("Datumaro", (".json",), (rb'"items"\s*:', rb'"label_id"')),
    Signature("HaGRID", (".json",), (rb'"bboxes"', rb'"user_id"')),
    Signature("dlib's imglab", (".xml",), (rb"<dataset>", rb"<image file=")),
    Signature("MOT", ("gt.txt",), (rb"\A\d+, *\d+(, *" + _NUMBER + rb"){5}",)),
    Signature("KITTI", (".txt",), (rb"\A[A-Za-z]\S*( " + _NUMBER + rb"){14}",)),
    Signature("DOTA", (".txt",), (rb"\A(\w+:.*\n)*(" + _NUMBER + rb" ){8}[A-Za-z]\S* \d",)),
    Signature("Keras YOLO", (".txt",), (rb"(?i)\A.+\.(jpe?g|png) (\d+,){4}\d+",)),
    Signature("TFRecord", (".tfrecord", ".tfrecords", ".record")),
    Signature("Parquet", (".parquet",)),
    Signature("a spreadsheet", (".xlsx", ".xls", ".ods")),
)
UNREAD_TOOLS = {signature.tool for signature in NOT_READ}
_SUFFIXES = tuple({suffix for signature in (*READ, *NOT_READ) for suffix in signature.suffixes})


def tool_of(path: Path) -> str | None:
    if not (name := path.name.casefold()).endswith(_SUFFIXES):
        return None
    candidates = [s for s in (*READ, *NOT_READ) if name.endswith(s.suffixes)]
    head = plain_head(path) if any(signature.patterns for signature in candidates) else b""
    fitting = (s.tool for s in candidates if all(re.search(p, head) for p in s.patterns))
    return next(fitting, None)


def plain_head(path: Path, count: int = HEAD_BYTES) -> bytes:
    """Its first bytes, such that ASCII is found in UTF-16 too."""
    with path.open("rb") as file:
        return file.read(count).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")

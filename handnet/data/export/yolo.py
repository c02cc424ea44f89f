"""Ultralytics' YOLO, with the lists of images that CVAT wants."""

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from handnet.data.export.classes import class_of
from handnet.structures import Hand, Sample, to_xywh
from handnet.utils.files import write_text

IMAGES = "images/{split}"


def write_labels(root: Path, splits: dict[str, list[Sample]], classes: list[str]) -> None:
    for split, samples in splits.items():
        # Ultralytics looks beside the list only for paths that start with `./`.
        paths = (f"./{IMAGES.format(split=split)}/{sample.name}\n" for sample in samples)
        write_text(root / f"{split}.txt", "".join(paths))
        for sample in samples:
            rows = (_row(hand, sample, classes) for hand in sample.hands if not hand.ignored)
            write_text((root / "labels" / split / sample.name).with_suffix(".txt"), "".join(rows))
    # Quoted, because their YAML 1.1 takes `no` for false and `1:2` for a number.
    names = dict(enumerate(map(DoubleQuotedScalarString, classes)))
    lists = {split: f"{split}.txt" for split in splits}
    YAML().dump({"path": "./", **lists, "names": names}, root / "data.yaml")


def _row(hand: Hand, sample: Sample, classes: list[str]) -> str:
    left, top, width, height = to_xywh(hand.box)
    pixels = left + width / 2, top + height / 2, width, height
    sides = (sample.width, sample.height) * 2
    fractions = (f"{value / side:.8f}" for value, side in zip(pixels, sides, strict=True))
    return f"{classes.index(class_of(hand))} {' '.join(fractions)}\n"

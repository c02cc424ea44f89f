"""The one schema: a folder of COCO JSON files, one per split, with the images beside them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from handnet.data.model_labelled import read_notice, write_notice
from handnet.errors import HandnetError
from handnet.rectangles import angles_of, wrist_first
from handnet.structures import SPLITS, Dataset, Hand, Sample, from_xywh, to_xywh
from handnet.utils.cache import Cache
from handnet.utils.files import (
    copy_file,
    digest_path,
    list_files,
    read_json,
    replacing_in,
)
from handnet.utils.json_stream import digest_stream, write_stream
from handnet.utils.progress import with_progress

FORMAT_VERSION = 3  # 1 has no ignored hands, and 2 no angles
IMAGES = "images"
CATEGORY = {"id": 1, "name": "hand"}
# An attribute's name also names a metric, a picture and a key of each detection.
ATTRIBUTE_NAME = re.compile(r"(?!(bbox|score|frame|file_name|\w*_score)$)[A-Za-z]\w*", re.ASCII)


def to_coco(samples: list[Sample], prefix: str = "") -> dict[str, Any]:
    return {name: [*rows] for name, rows in _coco_rows(samples, prefix).items()}


def _coco_rows(
    samples: list[Sample], prefix: str = "", is_whole: bool = False
) -> dict[str, Iterator[dict[str, Any]]]:
    """Ids count from 1, because pycocotools takes a match with id 0 for a miss.

    Registered models are compared by the digests of their test sets, which predate fingerprints
    and angles. So only `is_whole` has those.
    """

    def image(number: int, sample: Sample) -> dict[str, Any]:
        name, size = prefix + sample.name, {"width": sample.width, "height": sample.height}
        row: dict[str, Any] = {"id": number, "file_name": name} | size
        row |= {"video": sample.video} if sample.video else {}
        return row | {"fingerprint": sample.fingerprint} if is_whole else row

    def annotation(number: int, owned: tuple[int, Hand]) -> dict[str, Any]:
        image_id, hand = owned
        row = {
            "id": number,
            "image_id": image_id,
            "category_id": CATEGORY["id"],
            "bbox": (bbox := to_xywh(hand.box)),
            "area": bbox[2] * bbox[3],
            "iscrowd": int(hand.ignored),
            "attributes": hand.attributes,
        }
        row |= {"corners": hand.corners} if hand.corners else {}
        if is_whole and hand.has_heading:
            row["angle"] = float(angles_of(np.array(hand.corners)))
        return row

    hands = ((n, hand) for n, sample in enumerate(samples, start=1) for hand in sample.hands)
    return {
        "images": map(image, count(1), samples),
        "annotations": map(annotation, count(1), hands),
        "categories": iter([CATEGORY]),
    }


def digest_samples(samples: list[Sample], cache: Cache | None = None) -> str:
    """Changes with any label or pixel, and not with the folder that they lie in."""
    paths = (sample.path for sample in samples)
    digests = cache.digest_files(paths) if cache else map(digest_path, paths)
    return digest_stream([_coco_rows(samples), digests])


def write_dataset(
    dataset: Dataset, folder: Path, copy: Callable[[Path, str], None] = copy_file
) -> None:
    """Write a complete, movable copy. An earlier one goes only when the new one is whole."""
    check_replaceable(folder)
    info = {"format_version": FORMAT_VERSION, "name": dataset.name, "generated": dataset.generated}
    with replacing_in(folder) as draft:
        (draft / IMAGES).mkdir()
        for split, samples in dataset.splits.items():
            prefix = f"{IMAGES}/{split}/"
            for sample in with_progress(samples, f"Copying {split}"):
                copy(sample.path, f"{draft}/{prefix}{sample.name}")
            coco = {"info": {"handnet": info}} | _coco_rows(samples, prefix, is_whole=True)
            write_stream(draft / f"{split}.json", coco)
        if (folder / IMAGES).exists():
            (folder / IMAGES).rename(draft / ".old")
        (draft / IMAGES).rename(folder / IMAGES)
        write_notice(folder, dataset.labeller)


def split_files(folder: Path) -> list[Path]:
    return [folder / f"{split}.json" for split in SPLITS]


def check_replaceable(folder: Path) -> None:
    """Its `images` go as a whole, so they must all be an earlier conversion's."""
    listed = [read_json(path)["images"] for path in split_files(folder) * recognises(folder)]
    ours = {folder / image["file_name"] for images in listed for image in images}
    for path in list_files(folder / IMAGES) if (folder / IMAGES).exists() else ():
        if path not in ours:
            raise HandnetError(f"writing to {folder} would replace {path}; choose another folder")


def recognises(root: Path) -> bool:
    return all(map(Path.is_file, split_files(root))) and bool(_read_info(root))


def read_dataset(root: Path, splits: tuple[str, ...] = SPLITS) -> Dataset:
    info = _read_info(root)
    if info["format_version"] > FORMAT_VERSION:
        raise HandnetError(
            f"{root} has format_version {info['format_version']}; upgrade handnet to read it"
        )
    samples, are_wrists_first = {}, info["format_version"] < 3 and info["name"] == "oxford"
    for split in splits:
        try:
            samples[split] = _read_split(root, split, are_wrists_first)
        except (KeyError, TypeError, ValueError) as error:
            raise HandnetError(f"{root / split}.json breaks the schema: {error!r}") from error
    return Dataset(info["name"], samples, info["generated"], labeller=read_notice(root))


def _read_info(root: Path) -> dict[str, Any]:
    coco = read_json(root / "test.json")
    info = coco.get("info") if isinstance(coco, dict) else None
    return info.get("handnet", {}) if isinstance(info, dict) else {}


def _read_split(root: Path, split: str, are_wrists_first: bool) -> list[Sample]:
    """Rows are converted as they are parsed, since as dicts they would take twice the room."""
    folder, hands = f"{IMAGES}/{split}", defaultdict[int, Any](tuple)

    @lru_cache(4096)
    def place_of(parent: str) -> tuple[Path, str]:
        """A path to make its files' from, as `list_files` does, and how their names begin."""
        if ".." in (path := Path(parent, "_")).parts:
            raise ValueError(f"{parent} lies outside the dataset")
        return root / path, path.relative_to(folder).as_posix().removesuffix("_")

    def converted(row: dict[str, Any]) -> Any:
        if "bbox" in row and "image_id" in row:
            hands[row["image_id"]] += (_read_hand(row, are_wrists_first),)
            return None
        if "file_name" in row and "id" in row:
            origin = row.get("video"), row.get("fingerprint")
            return row["id"], row["file_name"], row["width"], row["height"], *origin
        return row

    coco, samples = read_json(root / f"{split}.json", converted), []
    for row in chain(coco["annotations"], coco["images"]):
        if isinstance(row, dict):
            raise ValueError(f"{row} is incomplete")
    while coco["images"]:
        number, file_name, width, height, video, fingerprint = coco["images"].pop()
        parent, name = os.path.split(file_name)
        (sibling, start), origin = place_of(parent), (video, str(number), fingerprint)
        if (own := hands[number]) is None:
            raise ValueError(f"two images have the id {number}")
        hands[number] = None
        samples.append(Sample(sibling.with_name(name), start + name, width, height, own, *origin))
    if strays := [number for number, own in hands.items() if own]:
        raise ValueError(f"there is no image {strays[0]}")
    return samples[::-1]


def _read_hand(label: dict[str, Any], is_wrist_first: bool) -> Hand:
    if not all(side > 0 for side in label["bbox"][2:]):
        raise ValueError(f"annotation {label['id']} has no area")
    points = label.get("corners")
    if "angle" in label:
        points = wrist_first(np.array(label["corners"], float), label["angle"]).tolist()
    corners = tuple((x, y) for x, y in points) if points else None
    has_heading = bool(corners) and (is_wrist_first or "angle" in label)
    attributes = _shared(*dict(label.get("attributes", {})).items())
    ignored = bool(label.get("iscrowd"))
    return Hand(from_xywh(label["bbox"]), corners, attributes, ignored, has_heading)


@lru_cache(4096)
def _shared(*attributes: tuple[str, str]) -> dict[str, str]:
    """Hands that are alike share one dict."""
    for name, value in attributes:
        if not (ATTRIBUTE_NAME.fullmatch(name) and isinstance(value, str) and value):
            raise ValueError(f"{name!r}: {value!r} cannot be an attribute")
    return dict(attributes)

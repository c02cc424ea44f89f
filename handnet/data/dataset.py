"""The one schema: a folder of COCO JSON files, one per split, with the images beside them."""

import re
from collections.abc import Callable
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
    digest_json,
    digest_path,
    list_files,
    read_json,
    replacing_in,
    write_json,
)
from handnet.utils.progress import with_progress

FORMAT_VERSION = 3  # 1 has no ignored hands, and 2 no angles
IMAGES = "images"
CATEGORY = {"id": 1, "name": "hand"}
# An attribute's name also names a metric, a picture and a key of each detection.
ATTRIBUTE_NAME = re.compile(r"(?!(bbox|score|frame|file_name|\w*_score)$)[A-Za-z]\w*", re.ASCII)


def to_coco(samples: list[Sample], prefix: str = "") -> dict[str, Any]:
    """Ids count from 1, because pycocotools takes a match with id 0 for a miss."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, sample in enumerate(samples, start=1):
        images.append(
            {
                "id": image_id,
                "file_name": prefix + sample.name,
                "width": sample.width,
                "height": sample.height,
            }
            | ({"video": sample.video} if sample.video else {})
        )
        for hand in sample.hands:
            bbox = to_xywh(hand.box)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": CATEGORY["id"],
                    "bbox": bbox,
                    "area": bbox[2] * bbox[3],
                    "iscrowd": int(hand.ignored),
                    "attributes": hand.attributes,
                }
                | ({"corners": hand.corners} if hand.corners else {})
            )
    return {"images": images, "annotations": annotations, "categories": [CATEGORY]}


def digest_samples(samples: list[Sample], cache: Cache | None = None) -> str:
    """Changes with any label or pixel, and not with the folder that they lie in."""
    paths = [sample.path for sample in samples]
    digests = cache.digest_files(paths) if cache else [*map(digest_path, paths)]
    return digest_json([to_coco(samples), digests])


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
            coco = to_coco(samples, prefix)
            _add_undigested(coco, samples)
            write_json(draft / f"{split}.json", {"info": {"handnet": info}} | coco, indent=None)
        if (folder / IMAGES).exists():
            (folder / IMAGES).rename(draft / ".old")
        (draft / IMAGES).rename(folder / IMAGES)
        write_notice(folder, dataset.labeller)


def _add_undigested(coco: dict[str, Any], samples: list[Sample]) -> None:
    """Registered models are compared by the digests of their test sets, which predate these."""
    for image, sample in zip(coco["images"], samples, strict=True):
        image["fingerprint"] = sample.fingerprint
    hands = (hand for sample in samples for hand in sample.hands)
    for label, hand in zip(coco["annotations"], hands, strict=True):
        if hand.has_heading:
            label["angle"] = float(angles_of(np.array(hand.corners)))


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
    coco = read_json(root / f"{split}.json")
    hands: dict[int, list[Hand]] = {image["id"]: [] for image in coco["images"]}
    for label in coco["annotations"]:
        hands[label["image_id"]].append(_read_hand(label, are_wrists_first))
    samples = []
    for image in coco["images"]:
        path = Path(image["file_name"])
        if ".." in path.parts:
            raise ValueError(f"{path} lies outside the dataset")
        name = path.relative_to(f"{IMAGES}/{split}").as_posix()
        size = image["width"], image["height"]
        origin = image.get("video"), str(image["id"]), image.get("fingerprint")
        samples.append(Sample(root / path, name, *size, tuple(hands[image["id"]]), *origin))
    return samples


def _read_hand(label: dict[str, Any], is_wrist_first: bool) -> Hand:
    if not all(side > 0 for side in label["bbox"][2:]):
        raise ValueError(f"annotation {label['id']} has no area")
    points = label.get("corners")
    if "angle" in label:
        points = wrist_first(np.array(label["corners"], float), label["angle"]).tolist()
    corners = tuple((x, y) for x, y in points) if points else None
    has_heading = bool(corners) and (is_wrist_first or "angle" in label)
    attributes, ignored = _checked(label.get("attributes", {})), bool(label.get("iscrowd"))
    return Hand(from_xywh(label["bbox"]), corners, attributes, ignored, has_heading)


def _checked(attributes: dict[str, str]) -> dict[str, str]:
    for name, value in dict(attributes).items():
        if not (ATTRIBUTE_NAME.fullmatch(name) and isinstance(value, str) and value):
            raise ValueError(f"{name!r}: {value!r} cannot be an attribute")
    return attributes

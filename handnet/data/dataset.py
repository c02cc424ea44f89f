"""The one schema: a folder of COCO JSON files, one per split, with the images beside them."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from handnet.data.model_labelled import read_notice, write_notice
from handnet.data.split_file import read_split
from handnet.errors import HandnetError
from handnet.rectangles import angles_of
from handnet.structures import SPLITS, Dataset, Hand, Sample, to_xywh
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
    are_wrists_first = info["format_version"] < 3 and info["name"] == "oxford"
    samples = {s: read_split(root / f"{s}.json", f"{IMAGES}/{s}", are_wrists_first) for s in splits}
    return Dataset(info["name"], samples, info["generated"], labeller=read_notice(root))


def _read_info(root: Path) -> dict[str, Any]:
    coco = read_json(root / "test.json")
    info = coco.get("info") if isinstance(coco, dict) else None
    return info.get("handnet", {}) if isinstance(info, dict) else {}

"""A model-labelled dataset that only ever grows, so that people's corrections stay."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handnet.data.dataset import (
    IMAGES,
    read_dataset,
    recognises,
    split_files,
    to_coco,
    write_dataset,
)
from handnet.data.download.locations import name_of
from handnet.data.model_labelled import read_notice, write_notice
from handnet.data.splits.seen import fingerprints
from handnet.errors import HandnetError
from handnet.images import examine_image
from handnet.labelling.ensemble import Labelled
from handnet.labelling.frames import Picture
from handnet.structures import SPLITS, Dataset, Labeller, Sample, Terms
from handnet.utils.files import copy_file, digest_json, list_files, read_json, write_json

DONE_FILE = ".labelled.json"  # it also knows the images that a person has since removed
FORMAT_VERSION = 1
PREFIX = f"{IMAGES}/train/"
QUALITY = 95


class LabelledFolder:
    def __init__(self, root: Path, terms: Terms) -> None:
        self.root, self.terms = root, terms
        if not (root / DONE_FILE).exists():
            write_json(root / DONE_FILE, {"format_version": FORMAT_VERSION, "done": []})
        if not any(map(Path.exists, split_files(root))):
            empty = Dataset(name_of(str(root.resolve())), {s: [] for s in SPLITS})
            write_dataset(empty, root)
            write_notice(root, Labeller(terms))
        if not recognises(root):
            raise HandnetError(f"{root} no longer has handnet's train, val and test.json")
        read_dataset(root)  # which names what an edit has broken
        images = [image for path in split_files(root) for image in read_json(path)["images"]]
        self.done = {*read_json(root / DONE_FILE)["done"], *(i.get("origin", "") for i in images)}
        self._owners = {image["file_name"].casefold(): image.get("origin") for image in images}
        self._waiting: list[tuple[Sample, dict[str, Any]]] = []

    def add(self, picture: Picture, labelled: Labelled) -> None:
        name, video = self._name(picture)
        path = self.root / PREFIX / name
        if picture.frame is None:
            copy_file(picture.file, path)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.image.save(path, quality=QUALITY)
        (fingerprint,) = fingerprints([examine_image(path)])
        extras = {"fingerprint": fingerprint, "origin": picture.origin, "doubt": labelled.doubt}
        self._waiting.append(
            (Sample(path, name, *picture.image.size, labelled.hands, video), extras)
        )
        self.done.add(picture.origin)

    def flush(self) -> None:
        """The file is read anew, since a person may be editing it."""
        if self._waiting:
            earlier = read_notice(self.root)
            write_notice(self.root, Labeller((earlier.trained_on if earlier else {}) | self.terms))
            coco = read_json(path := self.root / "train.json")
            for sample, extras in self._waiting:
                _append(coco, sample, extras)
            write_json(path, coco, indent=None)
            self._waiting.clear()
        state = {"format_version": FORMAT_VERSION, "done": sorted(self.done)}
        write_json(self.root / DONE_FILE, state, indent=None)

    def _name(self, picture: Picture) -> tuple[str, str | None]:
        """And its video's. Cameras reuse their files' names, so a digest keeps those apart."""
        file, mark = picture.file.absolute(), picture.digest[:6]
        if picture.frame is not None:
            video = f"{_plain(file.stem)}-{mark}"
            return f"{video}/frame_{picture.frame:06}.jpg", video
        folder, own = _plain(file.parent.name), _plain(file.name)
        owner = self._owners.setdefault(f"{PREFIX}{folder}/{own}".casefold(), picture.origin)
        return f"{folder}/{own}" if owner == picture.origin else f"{folder}-{mark}/{own}", None


def _plain(name: str) -> str:
    return re.sub(r"^\.|[\\\n\r\t]", "_", name) or "_"


def _append(coco: dict[str, Any], sample: Sample, extras: dict[str, Any]) -> None:
    new = to_coco([sample], PREFIX)
    image_id, label_id = (
        1 + max((row["id"] for row in coco[key]), default=0) for key in ("images", "annotations")
    )
    labels = [
        label | {"id": label_id + n, "image_id": image_id}
        for n, label in enumerate(new["annotations"])
    ]
    coco["images"].append(
        new["images"][0] | extras | {"id": image_id, "as_made": labels_digest(labels)}
    )
    coco["annotations"] += labels


def labels_digest(labels: list[dict[str, Any]]) -> str:
    """By which a correction is noticed."""
    kept = [[[*map(float, a["bbox"])], bool(a.get("iscrowd")), a.get("attributes")] for a in labels]
    return digest_json(kept)[:8]


@contextmanager
def growing(root: Path, terms: Terms) -> Iterator[LabelledFolder]:
    """What was added is saved however the work ends."""
    is_foreign = root.exists() and not (root / DONE_FILE).exists()
    if is_foreign and (root.is_file() or any(list_files(root))):
        raise HandnetError(f"{root} exists, and `handnet label` did not make it; choose another")
    root.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(root / ".lock", timeout=0):
            folder = LabelledFolder(root, terms)
            try:
                yield folder
            finally:
                folder.flush()
    except Timeout:
        raise HandnetError(f"another command is labelling into {root}") from None

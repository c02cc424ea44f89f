"""Keeping the copies of a held-out image out of training."""

import numpy as np

from handnet.data.ingest.verify import VerifiedImage
from handnet.data.splits.similarity import Thumbnails
from handnet.utils.files import counted

PRECEDENCE = ("test", "val", "train", None)  # the first that has an image keeps it


def without_copies(verified: list[VerifiedImage]) -> tuple[list[VerifiedImage], list[str]]:
    """Those that are no copy of an image in a split of higher precedence, and what was done."""
    kept: dict[str | None, list[VerifiedImage]] = {}
    notes = []
    for split in PRECEDENCE:
        own = [each for each in verified if each.split == split]
        for earlier, originals in kept.items():
            is_copy = are_copies(own, originals)
            if names := [own[index].sample.name for index in np.flatnonzero(is_copy)]:
                place = f"in {split}" if split else "outside every split"
                notes.append(f"Left out copies of {earlier} images {place}: {counted(names)}.")
                own = [own[index] for index in np.flatnonzero(~is_copy)]
        kept[split] = own
    remaining = {id(each) for part in kept.values() for each in part}
    return [each for each in verified if id(each) in remaining], notes


def are_copies(images: list[VerifiedImage], originals: list[VerifiedImage]) -> np.ndarray:
    digests = {each.pixels.digest for each in originals}
    is_identical = np.array([each.pixels.digest in digests for each in images], bool)
    return is_identical | thumbnails_of(images).are_copies(thumbnails_of(originals))


def thumbnails_of(images: list[VerifiedImage]) -> Thumbnails:
    """They must be of one source."""
    if not images:
        return Thumbnails.of([])
    places = np.array([each.pixels.thumbnail for each in images])
    areas = np.array([each.sample.width * each.sample.height for each in images])
    return Thumbnails(images[0].pixels.thumbnails, places, areas)

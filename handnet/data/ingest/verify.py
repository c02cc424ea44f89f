"""Decoding every labelled image, and turning its entry into a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import name_in
from handnet.data.ingest.classes import Classes
from handnet.data.ingest.coordinates import Frame, evident_frame, place, usual_frame
from handnet.data.ingest.decoding import examine_images
from handnet.data.splits.seen import fingerprints
from handnet.data.splits.similarity import CHUNK, ThumbnailFile
from handnet.images import ImageFacts, ImageShape
from handnet.structures import Hand, Sample
from handnet.utils.cache import Cache


class Pixels(NamedTuple):
    """What is kept of a decoded image."""

    shape: ImageShape
    digest: str
    fingerprint: str
    thumbnails: ThumbnailFile
    thumbnail: int  # its place in them


@dataclass(frozen=True, slots=True)
class VerifiedImage:
    sample: Sample
    split: str | None
    pixels: Pixels
    labels: tuple[str, ...]  # each box's class, hand or not
    empty_boxes: int


def verify_entries(
    entries: list[Entry], classes: Classes, root: Path, problems: Problems, cache: Cache | None
) -> list[VerifiedImage]:
    """Those without a problem. `entries` is used up, so that samples can take their memory."""
    decoded = dict(_decode([*dict.fromkeys(e.image for e in entries)], root, problems, cache))
    frames: dict[str, Frame | None] = {}
    for entry in (entry for entry in entries if entry.image in decoded):
        with problems.noted(entry.where, entry.image):
            frames[entry.where] = evident_frame(entry, decoded[entry.image].shape)
    usual, verified = usual_frame(frames.values()), []
    entries.reverse()
    while entries:
        if (entry := entries.pop()).image not in decoded or entry.where not in frames:
            continue
        pixels, frame = decoded[entry.image], frames[entry.where] or usual
        if frame is None and pixels.shape.orientation != 1 and entry.annotations:
            cause = "the labels may mean it with or without its EXIF rotation, and others do both"
            problems.add(entry.where, cause, entry.image)
        verified.append(_inspect(entry, pixels, frame or "upright", classes, root, problems))
    return [each for each in verified if each.sample.path not in problems.images]


def _decode(
    paths: list[Path], root: Path, problems: Problems, cache: Cache | None
) -> Iterator[tuple[Path, Pixels]]:
    file, shapes = ThumbnailFile(), dict[ImageShape, ImageShape]()
    for batch in batched(examine_images(paths, cache), CHUNK):
        readable: dict[Path, ImageFacts] = {}
        for path, found in batch:
            if isinstance(found, ImageFacts):
                readable[path] = found
            else:
                problems.add(name_in(root, path), found, path)
        prints = fingerprints([*readable.values()])
        for (path, facts), fingerprint in zip(readable.items(), prints, strict=True):
            shape = shapes.setdefault(facts.shape, facts.shape)
            yield path, Pixels(shape, facts.digest, fingerprint, file, file.append(facts.thumbnail))


def _inspect(
    entry: Entry, pixels: Pixels, frame: Frame, classes: Classes, root: Path, problems: Problems
) -> VerifiedImage:
    hands, labels, empty_boxes = [], [], 0
    for raw in entry.annotations:
        with problems.noted(raw.where, entry.image):
            if (placed := place(raw, pixels.shape, frame)) is None:
                empty_boxes += 1
                continue
            labels.append(raw.label)
            if (attributes := classes.hands.get(raw.label)) is not None:
                attributes = raw.attributes | attributes if raw.attributes else attributes
                hands.append(
                    Hand(placed.box, placed.corners, attributes, raw.ignored, raw.has_heading)
                )
    name = entry.name or name_in(root, entry.image)
    origin = entry.video, entry.image_id, pixels.fingerprint
    sample = Sample(entry.image, name, *pixels.shape.size, tuple(hands), *origin)
    return VerifiedImage(sample, entry.split, pixels, tuple(labels), empty_boxes)

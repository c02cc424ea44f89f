"""Decoding every labelled image, and turning its entry into a sample."""

from collections import Counter
from dataclasses import dataclass

from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import FileIndex
from handnet.data.ingest.classes import Classes
from handnet.data.ingest.coordinates import Frame, evident_frame, place, usual_frame
from handnet.data.ingest.decoding import examine_images
from handnet.data.splits.seen import fingerprints
from handnet.images import ImageFacts
from handnet.structures import Hand, Sample
from handnet.utils.cache import Cache


@dataclass(frozen=True, slots=True)
class VerifiedImage:
    sample: Sample
    split: str | None
    image: ImageFacts
    labels: Counter[str]  # boxes by class, hands or not
    empty_boxes: int


def verify_entries(
    entries: list[Entry],
    classes: Classes,
    files: FileIndex,
    problems: Problems,
    cache: Cache | None,
) -> list[VerifiedImage]:
    """Those without a problem."""
    facts = {}
    for path, found in examine_images([*dict.fromkeys(entry.image for entry in entries)], cache):
        if isinstance(found, ImageFacts):
            facts[path] = found
        else:
            problems.add(files.name(path), found, path)
    readable = [entry for entry in entries if entry.image in facts]
    prints = dict(zip(facts, fingerprints([*facts.values()]), strict=True))
    frames: dict[str, Frame | None] = {}
    for entry in readable:
        with problems.noted(entry.where, entry.image):
            frames[entry.where] = evident_frame(entry, facts[entry.image])
    usual, verified = usual_frame(frames.values()), []
    for entry in (entry for entry in readable if entry.where in frames):
        image = facts[entry.image]
        frame = frames[entry.where] or usual
        if frame is None and image.orientation != 1 and entry.annotations:
            cause = "the labels may mean it with or without its EXIF rotation, and others do both"
            problems.add(entry.where, cause, entry.image)
        verified.append(
            _inspect(
                entry, image, prints[entry.image], frame or "upright", classes, files, problems
            )
        )
    return [each for each in verified if each.sample.path not in problems.images]


def _inspect(
    entry: Entry,
    image: ImageFacts,
    fingerprint: str,
    frame: Frame,
    classes: Classes,
    files: FileIndex,
    problems: Problems,
) -> VerifiedImage:
    hands, labels, empty_boxes = [], Counter[str](), 0
    for raw in entry.annotations:
        with problems.noted(raw.where, entry.image):
            if (placed := place(raw, image, frame)) is None:
                empty_boxes += 1
                continue
            labels[raw.label] += 1
            if raw.label in classes.hands:
                attributes = raw.attributes | classes.hands[raw.label]
                hands.append(
                    Hand(placed.box, placed.corners, attributes, raw.ignored, raw.has_heading)
                )
    name = entry.name or files.name(entry.image)
    origin = entry.video, entry.image_id, fingerprint
    sample = Sample(entry.image, name, *image.size, tuple(hands), *origin)
    return VerifiedImage(sample, entry.split, image, labels, empty_boxes)

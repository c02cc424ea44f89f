"""Decoding every labelled image, and turning its entry into a sample."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from handnet.data.formats.annotations import Entry, Problems
from handnet.data.formats.file_index import FileIndex
from handnet.data.ingest.classes import Classes
from handnet.data.ingest.coordinates import Frame, evident_frame, place, usual_frame
from handnet.data.splits.seen import fingerprints
from handnet.errors import HandnetError
from handnet.images import ImageFacts, examine_image
from handnet.structures import Hand, Sample
from handnet.utils.progress import with_progress

MAX_THREADS = 8  # each holds one decoded image


@dataclass(frozen=True, slots=True)
class VerifiedImage:
    sample: Sample
    split: str | None
    image: ImageFacts
    labels: Counter[str]  # boxes by class, hands or not
    empty_boxes: int


def verify_entries(
    entries: list[Entry], classes: Classes, files: FileIndex, problems: Problems
) -> list[VerifiedImage]:
    """Those without a problem."""
    facts = _examine_all([entry.image for entry in entries], files, problems)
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


def _examine_all(paths: list[Path], files: FileIndex, problems: Problems) -> dict[Path, ImageFacts]:
    facts = {}
    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        pending = {path: pool.submit(examine_image, path) for path in dict.fromkeys(paths)}
        for path in with_progress(list(pending), "Reading images"):
            try:
                facts[path] = pending.pop(path).result()
            except HandnetError as error:
                problems.add(files.name(path), str(error).replace(str(path), "it"), path)
    finally:
        pool.shutdown(cancel_futures=True)
    return facts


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

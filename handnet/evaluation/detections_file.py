"""Reading detections that any program made: by file name, or as COCO results."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field, TypeAdapter, ValidationError, create_model

from handnet.data.formats.records import Id, Record
from handnet.data.ingest.classes import CLASS, is_hand
from handnet.data.ingest.scan import SourceIndex
from handnet.data.orientation import OUTPUTS, has_rectangle
from handnet.errors import HandnetError
from handnet.evaluation.references import References
from handnet.rectangles import relative_to, wrist_first
from handnet.structures import Detections, Labels, Point, Sample, from_xywh
from handnet.utils.files import read_json

Extent = Annotated[float, Field(ge=0)]
Chance = Annotated[float, Field(ge=0, le=1)]
MAX_FRACTION = 1.5  # of a side, in a box that is not in pixels


class Entry(Record):
    file_name: str | None = None
    image_id: Id | None = None
    category_id: Id | None = None
    category_name: str | None = Field(None, validation_alias=AliasChoices("category_name", "label"))
    bbox: tuple[float, float, Extent, Extent]
    score: float


def read_detections(
    path: Path, samples: list[Sample], split: str, index: SourceIndex
) -> list[Detections]:
    """Each sample's detections. Those of other splits and categories are counted and left out."""
    labelled = sorted({name for s in samples for hand in s.hands for name in hand.attributes})
    is_rotated = OUTPUTS.isdisjoint(labelled) and any(
        has_rectangle(h) for s in samples for h in s.hands
    )
    try:
        entries = _schema(labelled, is_rotated).validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{part!r}]" for part in problem["loc"])
        raise HandnetError(
            f"{path}{where}: {problem['msg']}; expected a list of "
            '{"file_name" or "image_id", "bbox": [x, y, w, h], "score"}'
        ) from None
    try:
        hands: list[Any] = _of_hands(entries, index, samples)
        places = References(samples, split, index).resolve(
            [(e.file_name, e.image_id) for e in hands]
        )
        placed = [(place, e) for place, e in zip(places, hands, strict=True) if place is not None]
        _check_units([(samples[place], entry) for place, entry in placed])
    except HandnetError as error:
        raise HandnetError(f"{path}: {error}") from None
    left_out = {"categories": len(entries) - len(hands), "splits": len(hands) - len(placed)}
    for kind, count in left_out.items():
        if count:
            print(f"Left out detections of other {kind}: {count:,}.")
    found: list[list[Entry]] = [[] for _ in samples]
    for number, entry in sorted(placed, key=lambda pair: -pair[1].score):
        found[number].append(entry)
    reported = [name for name in labelled if any(getattr(entry, name) for entry in hands)]
    detections = [_to_detections(own, reported) for own in found]
    if not (is_rotated and hands and all(entry.corners for entry in hands)):
        return detections
    has_headings = all(entry.angle is not None for entry in hands)
    return [_with_rectangles(*pair, has_headings) for pair in zip(detections, found, strict=True)]


def _schema(attributes: list[str], is_rotated: bool) -> TypeAdapter[Any]:
    fields: dict[str, Any] = dict.fromkeys(attributes, (str | None, None))
    fields |= {f"{name}_score": (Chance, 1.0) for name in attributes}
    if is_rotated:
        fields["corners"] = tuple[Point, Point, Point, Point] | None, None
        fields["angle"] = float | None, None
    entry = create_model("Entry", __base__=Entry, **fields)
    return TypeAdapter(list[entry])  # type: ignore[valid-type]


def _of_hands(entries: list[Entry], index: SourceIndex, samples: list[Sample]) -> list[Entry]:
    """A category means what it does in the source. An unknown one that is alone is the hand."""
    kinds = {(entry.category_id, entry.category_name) for entry in entries}
    hands = (hand for sample in samples for hand in sample.hands)
    classes = {
        h.attributes[CLASS].casefold(): h.attributes[CLASS] for h in hands if CLASS in h.attributes
    }

    def meaning(number: str | None, name: str | None) -> dict[str, str] | None:
        if name and name.casefold() in classes:
            return {CLASS: classes[name.casefold()]}
        if name and is_hand(name):
            return {}
        if number in index.categories:
            return index.categories[str(number)]
        if len(kinds) == 1:
            return {}
        if name and any(
            is_hand(other or "") or (other or "").casefold() in classes for _, other in kinds
        ):
            return None
        raise HandnetError(
            f"it has several categories, and the source does not say what the category_id {number} "
            "is. Keep only the hands, or give each detection a category_name"
        )

    meanings = {kind: meaning(*kind) for kind in kinds}
    if kinds and all(known is None for known in meanings.values()):
        raise HandnetError("in the source, no category_id that it uses is that of a hand")
    return [
        entry.model_copy(update={k: v for k, v in known.items() if not getattr(entry, k, True)})
        for entry in entries
        if (known := meanings[entry.category_id, entry.category_name]) is not None
    ]


def _check_units(placed: list[tuple[Sample, Entry]]) -> None:
    if not placed:
        return
    boxes = np.array([entry.bbox for _, entry in placed])
    reach = 1.05 * np.array([(sample.width, sample.height) for sample, _ in placed])
    if boxes.max() <= MAX_FRACTION:
        raise HandnetError(
            "the boxes look like fractions (shares of the image), but must be pixels"
        )
    are_corners = ((boxes[:, :2] < boxes[:, 2:]) & (boxes[:, 2:] <= reach)).all()
    if are_corners and (boxes[:, :2] + boxes[:, 2:] > reach).any(axis=1).mean() > 0.25:
        raise HandnetError("the boxes look like two corners, but must be x, y, width and height")


def _to_detections(entries: list[Entry], attributes: list[str]) -> Detections:
    labels = {
        name: Labels(
            np.array([getattr(entry, name) or "" for entry in entries], dtype=str),
            np.array([getattr(entry, f"{name}_score") for entry in entries]),
        )
        for name in attributes
    }
    boxes = np.array([from_xywh(entry.bbox) for entry in entries]).reshape(-1, 4)
    return Detections(boxes, np.array([entry.score for entry in entries]), labels)


def _with_rectangles(found: Detections, entries: list[Any], has_headings: bool) -> Detections:
    corners = [wrist_first(np.array(entry.corners), entry.angle or 0) for entry in entries]
    rectangles = relative_to(found.boxes, np.reshape(corners, (-1, 4, 2)))
    return replace(found, rectangles=rectangles, has_headings=has_headings)

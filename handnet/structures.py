"""The values that pass between data, models and evaluation. Boxes are x1, y1, x2, y2 in pixels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from handnet.rectangles import Array, angles_of, placed_on

if TYPE_CHECKING:
    import torch

Box = tuple[float, float, float, float]
Point = tuple[float, float]
Attributes = dict[str, tuple[str, ...]]  # the values of each, such as side: left, right
Orientation = Literal["rectangle", "heading"]  # a heading comes with its rectangle
Terms = dict[str, str | None]  # datasets' titles, each with any terms of use that were stated
SPLITS = ("train", "val", "test")
PUBLISHED = ("oxford", "egohands", "viva")  # the names of the datasets that handnet knows
UNLABELLED = -1


@dataclass(frozen=True, slots=True)
class Hand:
    box: Box  # inside the image
    corners: tuple[Point, ...] | None = None  # of a rotated rectangle, which may cross the edge
    attributes: dict[str, str] = field(default_factory=dict)
    ignored: bool = False  # a crowd, or too hard to make out: neither hand nor background
    has_heading: bool = False  # its first two corners are the wrist's


@dataclass(frozen=True)
class Source:
    """One of the datasets that are trained on together."""

    name: str = ""
    weight: float = 1.0  # its part of the crops
    is_exhaustive: bool = True  # every hand is labelled, so the rest is background
    tighten: bool = False  # its rotated rectangles teach the tight box, as the other sources do
    is_model_labelled: bool = False


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    name: str  # unique in its split
    width: int
    height: int
    hands: tuple[Hand, ...]
    video: str | None = None
    image_id: str | None = field(default=None, compare=False)  # in the source's COCO file
    fingerprint: str | None = field(default=None, compare=False)  # of its pixels
    source: Source = Source()

    @property
    def boxes(self) -> np.ndarray:
        return np.array([hand.box for hand in self.hands], dtype=np.float64).reshape(-1, 4)

    @property
    def is_ignored(self) -> np.ndarray:
        return np.array([hand.ignored for hand in self.hands], dtype=bool)

    @property
    def hand_count(self) -> int:
        return sum(not hand.ignored for hand in self.hands)

    def values_of(self, attribute: str) -> np.ndarray:
        """Each hand's, or the empty text."""
        return np.array([hand.attributes.get(attribute, "") for hand in self.hands], dtype=str)


class Labeller(NamedTuple):
    """The models that made a dataset's labels."""

    trained_on: Terms
    fills_in: bool = False  # they only added to people's labels, and only in the training split


@dataclass(frozen=True)
class Dataset:
    name: str
    splits: dict[str, list[Sample]]
    generated: bool = False
    parts: tuple[Dataset, ...] = ()  # of a mixture, whose splits are theirs together
    labeller: Labeller | None = None

    @property
    def is_model_labelled(self) -> bool:
        return self.labeller is not None and not self.labeller.fills_in

    @property
    def title(self) -> str:
        return (
            "generated " * self.generated + "model-labelled " * self.is_model_labelled + self.name
        )


class Labels(NamedTuple):
    """One attribute of N detections."""

    values: np.ndarray  # (N,) text, such as "left"
    scores: np.ndarray  # (N,) the confidence in that value, given that there is a hand


@dataclass(frozen=True)
class Detections:
    """The hands found in one image, most confident first."""

    boxes: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,)
    attributes: dict[str, Labels] = field(default_factory=dict)
    rectangles: np.ndarray | None = None  # (N, 4, 2) corners, `relative_to` their boxes
    has_headings: bool = False

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def corners(self) -> np.ndarray | None:
        """(N, 4, 2): each hand's rotated rectangle, if the model has learnt those."""
        return None if self.rectangles is None else placed_on(self.boxes, self.rectangles)

    @property
    def angles(self) -> np.ndarray | None:
        """(N,): degrees clockwise from up, wrist to fingers, if the model has learnt headings."""
        is_known = self.has_headings and self.rectangles is not None
        return angles_of(np.asarray(self.rectangles)) if is_known else None

    @staticmethod
    def concatenate(parts: Sequence[Detections]) -> Detections:
        """In the order given."""
        attributes = {
            name: Labels(
                *map(np.concatenate, zip(*(p.attributes[name] for p in parts), strict=True))
            )
            for name in parts[0].attributes
        }
        boxes, scores = np.vstack([p.boxes for p in parts]), np.hstack([p.scores for p in parts])
        known = [part.rectangles for part in parts if part.rectangles is not None]
        rectangles = np.concatenate(known) if known else None
        return Detections(boxes, scores, attributes, rectangles, parts[0].has_headings)

    def select(self, kept: np.ndarray) -> Self:
        """By a mask or by indices."""
        attributes = {name: Labels(v[kept], s[kept]) for name, (v, s) in self.attributes.items()}
        rectangles = None if self.rectangles is None else self.rectangles[kept]
        boxes, scores = self.boxes[kept], self.scores[kept]
        return replace(
            self, boxes=boxes, scores=scores, attributes=attributes, rectangles=rectangles
        )

    def best(self, count: int | None = None) -> Self:
        return self.select(np.argsort(-self.scores, kind="stable")[:count])

    def above(self, threshold: float) -> Self:
        return self.select(self.scores >= threshold)

    def to_records(self) -> list[dict[str, Any]]:
        """Plain data: `bbox` as x, y, width, height; `score`; `side`, `side_score` and so on."""
        columns = {"bbox": [*map(to_xywh, self.boxes.tolist())], "score": self.scores.tolist()}
        for name, (values, scores) in self.attributes.items():
            columns |= {name: values.tolist(), f"{name}_score": scores.tolist()}
        for name, column in (("angle", self.angles), ("corners", self.corners)):
            columns |= {} if column is None else {name: column.tolist()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Batch(NamedTuple):
    """Training crops. Their hands are padded to one count, G."""

    images: torch.Tensor  # (B, 3, H, W) uint8
    boxes: torch.Tensor  # (B, G, 4)
    is_hand: torch.Tensor  # (B, G); false for padding and for ignored hands
    is_ignored: torch.Tensor  # (B, G); marked so or mostly cut off, so neither hand nor background
    rectangles: torch.Tensor  # (B, G, 4), as `rectangle_label` gives them
    is_exhaustive: torch.Tensor  # (B,); else what is far from every label may be a hand too
    labels: dict[str, torch.Tensor]  # (B, G) for each attribute: a value's index, or UNLABELLED
    seeds: torch.Tensor  # (B,): each crop's own source of random draws
    names: list[str]
    features: torch.Tensor | None = None  # (B, C, h, w): a teacher's, to reconstruct

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [*self._plain_tensors.values(), *self.labels.values()]

    def map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Batch:
        changed: dict[str, Any] = {n: change(part) for n, part in self._plain_tensors.items()}
        return self._replace(labels={n: change(part) for n, part in self.labels.items()}, **changed)

    def to(self, device: torch.device) -> Batch:
        return self.map(lambda part: part.to(device, non_blocking=True))

    @property
    def _plain_tensors(self) -> dict[str, torch.Tensor]:
        return {name: part for name, part in self._asdict().items() if hasattr(part, "to")}


def has_hands(samples: Sequence[Sample]) -> bool:
    return any(sample.hand_count for sample in samples)


def by_source(samples: Sequence[Sample]) -> dict[str, list[int]]:
    """The places of each source's samples."""
    places: dict[str, list[int]] = {}
    for place, sample in enumerate(samples):
        places.setdefault(sample.source.name, []).append(place)
    return places


def to_xywh(box: Box) -> list[float]:
    left, top, right, bottom = box
    return [left, top, right - left, bottom - top]


def from_xywh(bbox: Sequence[float]) -> Box:
    left, top, width, height = bbox
    return left, top, left + width, top + height


def enclosing_box(points: np.ndarray) -> np.ndarray:
    """(..., P, 2) points to (..., 4) boxes."""
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def box_areas(boxes: Array) -> Array:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(-1)


def box_intersections(first: Array, second: Array) -> Array:
    """The area shared by each of N boxes with each of M, as (N, M)."""
    low = first[:, None, :2].clip(min=second[None, :, :2])
    high = first[:, None, 2:].clip(max=second[None, :, 2:])
    return (high - low).clip(min=0).prod(-1)


def box_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = box_intersections(first, second)
    return shared / (box_areas(first)[:, None] + box_areas(second) - shared).clip(min=1e-9)

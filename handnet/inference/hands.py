"""What a detector returns for one image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image, ImageDraw

from handnet.errors import HandnetError
from handnet.images import ImageLike, load_image
from handnet.rectangles import angles_of, axes_of, placed_on
from handnet.structures import Box, Detections, Point
from handnet.visualization.captions import place_captions
from handnet.visualization.contact_sheet import DETECTED
from handnet.visualization.fonts import legible

TRACK_COLOURS = ("#00897b", DETECTED, "#1e6fff", "#ef6c00", "#8e24aa", "#2e7d32", "#c62828")


class Label(NamedTuple):
    value: str
    score: float  # the confidence in that value, given that there is a hand


class FoundHand(NamedTuple):
    box: Box
    score: float
    attributes: dict[str, Label]
    track_id: int | None = None
    corners: tuple[Point, ...] | None = None  # of its rotated rectangle, the wrist's two first
    angle: float | None = None  # degrees clockwise from up, wrist to fingers

    @property
    def caption(self) -> str:
        words = [f"{self.score:.2f}", *(label.value for label in self.attributes.values())]
        return " ".join([f"#{self.track_id}", *words] if self.track_id else words)

    @property
    def colour(self) -> str:
        return TRACK_COLOURS[self.track_id % len(TRACK_COLOURS)] if self.track_id else DETECTED


@dataclass(frozen=True)
class Hands(Detections):
    """It holds on to no image unasked, so `draw` and `crop` take that again."""

    reconstructions: np.ndarray | None = None  # (N, 32, 32, 3) uint8 RGB, if they were asked for
    track_ids: np.ndarray | None = None  # (N,) from 1, if the hands are tracked
    frame: int | None = None  # of a video, from 0
    time: float | None = None  # in seconds
    image: Image.Image | None = None  # the frame, if it was asked for

    def __iter__(self) -> Iterator[FoundHand]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> FoundHand:
        labels = {n: Label(str(v[index]), float(s[index])) for n, (v, s) in self.attributes.items()}
        box, score = tuple(self.boxes[index].tolist()), float(self.scores[index])
        track_id = None if self.track_ids is None else int(self.track_ids[index])
        if self.rectangles is None:
            return FoundHand(box, score, labels, track_id)
        (points,) = placed_on(self.boxes[[index]], self.rectangles[[index]])
        angle = float(angles_of(points)) if self.has_headings else None
        return FoundHand(box, score, labels, track_id, tuple(map(tuple, points.tolist())), angle)

    def select(self, kept: np.ndarray) -> Self:
        columns = {"reconstructions": self.reconstructions, "track_ids": self.track_ids}
        chosen: dict[str, Any] = {n: own[kept] for n, own in columns.items() if own is not None}
        return replace(super().select(kept), **chosen)

    def to_records(self) -> list[dict[str, Any]]:
        """Plain data: `bbox` as x, y, width, height; `score`; `side` and so on; any `track_id`."""
        records = super().to_records()
        if self.track_ids is None:
            return records
        return [r | {"track_id": n} for r, n in zip(records, self.track_ids.tolist(), strict=True)]

    def draw(self, image: ImageLike, *, bgr: bool = False) -> Image.Image:
        """A copy of the image with each hand's box, score, attributes, rectangle and heading."""
        canvas = load_image(image, bgr)
        line = max(2, round(max(canvas.size) / 400))
        pen, hands = ImageDraw.Draw(canvas), list(self)
        for hand in hands[::-1]:  # the surest on top
            pen.rectangle(hand.box, outline=hand.colour, width=line)
            _draw_orientation(pen, hand, line)
        captions = [legible(hand.caption, 7 * line) for hand in hands]
        widths = [font.getlength(text) + 2 * line for text, font in captions]
        places = place_captions(self.boxes, widths, 9 * line, canvas.size).tolist()
        for hand, (text, font), place in [*zip(hands, captions, places, strict=True)][::-1]:
            pen.rectangle(place, fill=hand.colour)
            pen.text((place[0] + line, (place[1] + place[3]) / 2), text, "white", font, anchor="lm")
        return canvas

    def crop(
        self, image: ImageLike, margin: float = 0, *, bgr: bool = False, upright: bool = False
    ) -> list[Image.Image]:
        """Each hand, with a `margin` of its size on every side, as far as the image reaches.

        `upright` cuts out its rotated rectangle instead, fingers up, and black beyond the image.
        """
        whole, (low, high) = load_image(image, bgr), np.split(self.boxes, 2, axis=1)
        if upright:
            if self.corners is None or not self.has_headings:
                raise HandnetError("this model has not learnt headings, so it cannot turn hands")
            return [_turned_upright(whole, corners, margin) for corners in self.corners]
        reach = margin * (high - low)
        boxes = np.hstack([np.floor(low - reach), np.ceil(high + reach)]).clip(0, whole.size * 2)
        return [whole.crop(tuple(box)) for box in boxes]


def _draw_orientation(pen: ImageDraw.ImageDraw, hand: FoundHand, line: int) -> None:
    """A thin rectangle, and an arrowhead on the edge of the fingers."""
    if hand.corners:
        pen.polygon(hand.corners, outline="white", width=line // 2)
    if hand.angle is not None:
        along, across = axes_of(corners := np.array(hand.corners))
        head = corners[2:].mean(axis=0) + np.array([across, along, -across]) * min(
            0.2, 8 * line / np.hypot(*along)
        )
        pen.polygon(head.ravel().tolist(), fill=hand.colour, outline="white")


def _turned_upright(image: Image.Image, corners: np.ndarray, margin: float) -> Image.Image:
    along, across = (axis * (1 + 2 * margin) for axis in axes_of(corners))
    width, height = (max(1, round(np.hypot(*axis))) for axis in (across, along))
    right, down = across / width, -along / height
    origin = corners.mean(axis=0) + (along - across) / 2
    matrix = np.column_stack([right, down, origin]).ravel().tolist()
    return image.transform(
        (width, height), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )

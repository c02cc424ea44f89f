"""Placing a picture in a crop. Pixels and outlines go through the same affine warp."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from handnet.config.settings import SMALLEST_HAND, AugmentSettings, DetectionSettings
from handnet.data.attributes import in_any_look, mirrored
from handnet.data.orientation import NO_RECTANGLE, has_rectangle, rectangle_label
from handnet.images import load_reduced
from handnet.rectangles import axes_of
from handnet.structures import Hand, Sample, Source, box_areas, enclosing_box

MIN_VISIBLE = 0.5  # a hand with less of its box in the crop is ignored
MIN_SIDE = 2.0
HAND_MARGIN = 0.15  # of the crop, between its edge and the centre of the hand that it is cut for
# Sizes of hands, in crops.
LARGE_HAND = 0.7  # from here on it is left to the coarse view
OVERSIZED_HAND = 1.5  # a crop shows only parts, which are background: a finger is not a hand
LARGEST_HAND = 2.0  # that `any_size` draws
PARTS = 0.25  # the fraction of large hands that are shown as the fine view sees them
MAX_ENLARGEMENT = 2.5  # beyond it a hand is only a blur
REDRAWS = 20

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
ELLIPSE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# x⁸ + y⁸ = 1 takes 6% off the sides of Oxford's boxes, which is how much smaller an Oxford model's
# boxes must be to fit the other public sets best.
ROUNDED_SQUARE = np.sign(ELLIPSE) * abs(ELLIPSE) ** 0.25

# Another sample: of the given source, or else of any in which every hand is labelled.
Draw = Callable[[np.random.Generator, Source | None], Sample]


@dataclass
class Layer:
    """A picture as it lies in a crop, or in one panel of a mosaic."""

    image: np.ndarray  # (height, width, 3) uint8
    opacity: np.ndarray  # (height, width), from 0 to 1
    boxes: np.ndarray  # (G, 4)
    is_ignored: np.ndarray  # (G,)
    attributes: list[dict[str, str]]  # of each hand, as the layer shows it
    rectangles: np.ndarray  # (G, 4), as `rectangle_label` gives them


class Framing(NamedTuple):
    """What a crop is to show of a picture."""

    sample: Sample
    scale: float
    hand: np.ndarray | None  # the box that it is cut around

    @property
    def hand_side(self) -> float:
        """Its longer side in the crop."""
        return 0 if self.hand is None else self.scale * max(self.hand[2:] - self.hand[:2])

    def within(self, side: float) -> "Framing":
        """Zoomed out, if the hand is larger than that."""
        return self._replace(scale=self.scale * side / max(side, self.hand_side))


@dataclass(frozen=True)
class Warper:
    settings: AugmentSettings
    detection: DetectionSettings
    draw: Draw
    random: np.random.Generator

    def frame(self, sample: Sample) -> Framing:
        """At about the scale at which detection sees the hand, or else at any that it may."""
        settings, random, longer = self.settings, self.random, max(sample.width, sample.height)
        is_on_hand = sample.hands and random.random() < settings.hand_crops
        hand = random.choice(sample.boxes) if is_on_hand else None
        framing = Framing(sample, self.detection.image_size / longer, hand)
        if hand is not None and random.random() < settings.any_size:
            return self._at_any_size(sample, hand)
        scale = framing.scale
        if coarse := self.detection.coarse_size:
            is_large = framing.hand_side > LARGE_HAND * settings.crop_size
            chance = settings.any_size if hand is None else is_large * (1 - PARTS)
            if random.random() < chance:
                scale = min(scale, coarse / longer)
        return framing._replace(scale=scale * self._log_uniform(*settings.scale))

    def _at_any_size(self, sample: Sample, hand: np.ndarray) -> Framing:
        """A hand with too few pixels for the size that is drawn gives way to one that has them."""
        largest = LARGEST_HAND * self.settings.crop_size
        if not self.detection.coarse_size:  # no hand is larger than its picture
            largest = min(largest, self.detection.image_size)
        size = self._log_uniform(SMALLEST_HAND, largest)
        for _ in range(REDRAWS):
            if box_areas(hand) * MAX_ENLARGEMENT**2 >= size**2:
                break
            other = self.draw(self.random, sample.source)
            if other.hands and box_areas(other.boxes).max() > box_areas(hand):
                sample, hand = other, max(other.boxes, key=box_areas)
        return Framing(sample, min(MAX_ENLARGEMENT, size / np.sqrt(box_areas(hand))), hand)

    def backdrop(self, sample: Sample) -> Layer:
        """Any part of the picture that fills the crop."""
        side = self.settings.crop_size
        scale = side / min(sample.width, sample.height) * self._log_uniform(1.3, 4)
        return self.place(Framing(sample, scale, None), (side, side))

    def place(self, framing: Framing, size: tuple[int, int]) -> Layer:
        """In a layer of that width and height."""
        sample, random = framing.sample, self.random
        turns = random.integers(1, 4) if random.random() < self.settings.quarter_turns else 0
        linear = framing.scale * self._distortion(int(turns))
        if framing.hand is None:
            focus, half = np.array([sample.width, sample.height]) / 2, np.array(size) / 2
            reach = (focus[::-1] if turns % 2 else focus) * framing.scale
            target = half + random.uniform(-1, 1, 2) * abs(reach - half)
        else:
            focus = framing.hand.reshape(2, 2).mean(axis=0)
            overflow = max(0, framing.hand_side - self.settings.crop_size) / 2
            target = random.uniform(HAND_MARGIN, 1 - HAND_MARGIN, 2) * size
            target += random.uniform(-overflow, overflow, 2)
        warp = np.column_stack([linear, target - linear @ focus])
        largest = OVERSIZED_HAND * max(
            self.settings.crop_size, self.detection.coarse_size or np.inf
        )
        boxes, is_ignored, attributes, rectangles = _warp_hands(sample, warp, size, largest)
        if turns:
            attributes = [*map(in_any_look, attributes)]
        return Layer(*_warp_pixels(framing, warp, size), boxes, is_ignored, attributes, rectangles)

    def _distortion(self, quarter_turns: int) -> np.ndarray:
        settings, random = self.settings, self.random
        angle = np.radians(90 * quarter_turns + random.uniform(-1, 1) * settings.rotation)
        mirror = -1 if random.random() < settings.flip else 1
        stretch = self._log_uniform(1 / settings.stretch, settings.stretch) ** 0.5
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([[cos, -sin], [sin, cos]]) * [mirror * stretch, 1 / stretch]

    def _log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))


def _warp_pixels(
    framing: Framing, warp: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    # A warp alone would skip pixels, and alias.
    image, step = load_reduced(framing.sample.path, 1 / framing.scale)
    linear, shift = warp[:, :2] * step, warp[:, 2]
    # OpenCV puts a pixel's centre at whole coordinates, and boxes put its corner there.
    matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    pixels = cv2.warpAffine(np.asarray(image), matrix, size, borderMode=cv2.BORDER_REPLICATE)
    opacity = cv2.warpAffine(np.full(image.size[::-1], 255, np.uint8), matrix, size)
    return pixels, opacity / np.float32(255)


def _warp_hands(
    sample: Sample, warp: np.ndarray, size: tuple[int, int], largest: float
) -> tuple[np.ndarray, np.ndarray, list[dict[str, str]], np.ndarray]:
    def box_around(points: np.ndarray) -> np.ndarray:
        return enclosing_box(points @ warp[:, :2].T + warp[:, 2])

    frame = box_around(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * [sample.width, sample.height])
    outlines = (_outline(hand, sample.source.tighten) for hand in sample.hands)
    whole = np.array([*map(box_around, outlines)]).reshape(-1, 4)
    whole = whole.clip(np.tile(frame[:2], 2), np.tile(frame[2:], 2))
    boxes = whole.clip(0, size * 2)
    present = (boxes[:, 2:] - boxes[:, :2] >= MIN_SIDE).all(axis=1)
    present &= sample.is_ignored | (box_areas(whole) < largest**2)
    is_ignored = sample.is_ignored | (box_areas(boxes) < MIN_VISIBLE * box_areas(whole))
    as_seen = mirrored if np.linalg.det(warp[:, :2]) < 0 else dict
    hands = list(compress(sample.hands, present))
    attributes = [as_seen(hand.attributes) for hand in hands]
    rectangles = np.array([_rectangle(hand, warp[:, :2]) for hand in hands]).reshape(-1, 4)
    return boxes[present], is_ignored[present], attributes, rectangles


def _rectangle(hand: Hand, linear: np.ndarray) -> np.ndarray:
    if not has_rectangle(hand):
        return NO_RECTANGLE
    return rectangle_label(np.array(hand.corners) @ linear.T, hand.has_heading)


def _outline(hand: Hand, tighten: bool) -> np.ndarray:
    """A hand does not reach the corners of its rectangle, so once turned they overstate it."""
    if not hand.corners:
        low, high = np.reshape(hand.box, (2, 2))
        return (low + high) / 2 + (high - low) / 2 * ELLIPSE
    corners = np.array(hand.corners)
    if not tighten:
        return corners
    return corners.mean(axis=0) + ROUNDED_SQUARE @ np.array(axes_of(corners)) / 2

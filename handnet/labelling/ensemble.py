"""Better boxes than one pass gives, from a vote of mirrored and rescaled views."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from handnet.config.types import IMAGE_SIZES
from handnet.config.views import MAX_VIEWS, VIEWS
from handnet.inference.detector import HandDetector
from handnet.structures import Detections, Hand, box_areas, box_intersections, box_ious

SAME_HAND, MOVED_HAND = 0.5, 0.3  # IoUs: in one picture, and in a neighbouring frame
SURE, DOUBTFUL, VOTING = 0.75, 0.5, 0.25  # of the model's threshold; the first by validation F1
SURE_ATTRIBUTE = 0.9
COVERED = 0.5  # of the smaller box's area, for two to be of one hand


class Labelled(NamedTuple):
    hands: tuple[Hand, ...]
    doubt: float  # about how many of its boxes could as well have gone the other way


class Ensemble:
    def __init__(self, detector: HandDetector, views: int = MAX_VIEWS) -> None:
        self.detector, self.threshold, self.views = detector, detector.threshold, VIEWS[:views]

    def label(
        self, images: Sequence[Image.Image], neighbours: Sequence[Sequence[Image.Image]] = ()
    ) -> list[Labelled]:
        """`neighbours` are each image's adjacent frames, which vote on scores and not on boxes."""
        views = zip(*(self._look(images, *view) for view in self.views), strict=True)
        adjacent = [self._look(frames, 1, False) for frames in neighbours] or [[]] * len(images)
        fused = (fuse(own, others) for own, others in zip(views, adjacent, strict=True))
        return [decide(found, self.threshold) for found in fused]

    def _look(
        self, images: Sequence[Image.Image], scale: float, is_mirrored: bool
    ) -> list[Detections]:
        own = self.detector.image_size or self.detector.engine.config.detection.image_size
        size = int(np.clip(round(own * scale), IMAGE_SIZES[0], IMAGE_SIZES[-1]))
        detector = HandDetector(self.detector.engine, size, self.detector.tiles)
        shown = map(ImageOps.mirror, images) if is_mirrored else images
        found = [hands.above(VOTING * self.threshold) for hands, _ in detector.find_each(shown)]
        if not is_mirrored:
            return found
        # A mirror swaps left and right, so these views have no say in attributes.
        return [
            Detections(f.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [i.width, 0] * 2, f.scores)
            for f, i in zip(found, images, strict=True)
        ]


def fuse(views: Sequence[Detections], neighbours: Sequence[Detections] = ()) -> Detections:
    """Weighted box fusion. A score is the mean of every voter's best, and 0 for one without.

    Attributes are the first view's, with a score of 0 where it has not seen the hand.
    """
    boxes, scores = np.vstack([v.boxes for v in views]), np.hstack([v.scores for v in views])
    is_same, is_free, fused = box_ious(boxes, boxes) >= SAME_HAND, scores > 0, []
    for best in np.argsort(-scores, kind="stable"):
        if is_free[best] and (members := is_same[best] & is_free).any():
            fused.append(np.average(boxes[members], axis=0, weights=scores[members] ** 2))
            is_free &= ~members
    boxes = np.reshape(fused, (-1, 4))
    votes = [_votes(boxes, view, SAME_HAND) for view in views]
    votes += [_votes(boxes, frame, MOVED_HAND) for frame in neighbours]
    found = Detections(boxes, np.mean([each.max(axis=1, initial=0) for each in votes], axis=0))
    if len(views[0]):
        own, is_seen = views[0].select(votes[0].argmax(axis=1)), votes[0].any(axis=1)
        attributes = {n: a._replace(scores=a.scores * is_seen) for n, a in own.attributes.items()}
        found = replace(found, attributes=attributes)
    return found.best()


def _votes(boxes: np.ndarray, voter: Detections, iou: float) -> np.ndarray:
    return (box_ious(boxes, voter.boxes) >= iou) * voter.scores


def decide(found: Detections, threshold: float) -> Labelled:
    """Sure boxes become hands, and doubtful ones are ignored."""
    found, sure, kept = found.above(DOUBTFUL * threshold), SURE * threshold, list[int]()
    is_repeat = box_ious(found.boxes, found.boxes) >= MOVED_HAND
    for place in range(len(found)):
        if not is_repeat[place][kept].any():
            kept.append(place)
    found = found.select(np.array(kept, int))
    hands = tuple(
        Hand(
            tuple(found.boxes[n].round(1).tolist()),
            attributes={
                name: str(values[n])
                for name, (values, scores) in found.attributes.items()
                if scores[n] >= SURE_ATTRIBUTE
            },
            ignored=bool(found.scores[n] < sure),
        )
        for n in np.flatnonzero((found.boxes[:, 2:] - found.boxes[:, :2]).min(axis=1) >= 1)
    )
    margins = abs(found.scores - sure) / max((SURE - DOUBTFUL) * threshold, 1e-9)
    return Labelled(hands, round(float((1 - margins / 2).clip(min=0).sum()), 3))


def not_among(hands: Sequence[Hand], known: np.ndarray) -> tuple[Hand, ...]:
    """Those that are not another attempt at one of the (N, 4) known boxes."""
    boxes = np.reshape([hand.box for hand in hands], (-1, 4))
    smaller = np.minimum(box_areas(boxes)[:, None], box_areas(known))
    is_known = (box_intersections(boxes, known) > COVERED * smaller).any(axis=1)
    return tuple(hand for hand, is_old in zip(hands, is_known, strict=True) if not is_old)

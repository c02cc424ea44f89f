"""Detections in order of score, each a hit or a false alarm at IoU 0.5."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from handnet.structures import Detections, Sample, box_areas, box_intersections, box_ious

MIN_OVERLAP = 0.5
FALSE_ALARM, FORGIVEN = -1, -2
FPPI_POINTS = np.logspace(-2, 0, 9)  # false positives per image, at which recall is averaged
CURVE_POINTS = np.logspace(-2, 1, 49)


def assign(
    boxes: np.ndarray,
    hands: np.ndarray,
    ignored: np.ndarray,
    min_iou: float = MIN_OVERLAP,
    ious: np.ndarray | None = None,
) -> np.ndarray:
    """For each box, best first: the index of the hand that it takes, FALSE_ALARM or FORGIVEN.

    Any number of boxes are forgiven for lying on an ignored region, by their own area.
    """
    covered = box_intersections(boxes, ignored) / box_areas(boxes).clip(min=1e-9)[:, None]
    taken = np.where((covered >= MIN_OVERLAP).any(axis=1), FORGIVEN, FALSE_ALARM)
    ious = box_ious(boxes, hands) if ious is None else ious.copy()
    for box in np.flatnonzero((ious >= min_iou).any(axis=1)):
        if ious[box, hand := ious[box].argmax()] >= min_iou:
            taken[box], ious[:, hand] = hand, 0
    return taken


class Case(NamedTuple):
    """One image's boxes, to be judged against its hands."""

    boxes: np.ndarray
    scores: np.ndarray
    hands: np.ndarray
    ignored: np.ndarray
    ious: np.ndarray | None = None  # (boxes, hands), in place of those of the upright boxes

    @classmethod
    def of(cls, sample: Sample, found: Detections) -> Self:
        truth, is_ignored = sample.boxes, sample.is_ignored
        return cls(found.boxes, found.scores, truth[~is_ignored], truth[is_ignored])

    @classmethod
    def of_value(cls, sample: Sample, found: Detections, attribute: str, value: str) -> Self:
        """Only that value's hands and detections. A hand without the label is ignored."""
        truth, labels = sample.values_of(attribute), found.attributes[attribute]
        is_ignored, is_claimed = sample.is_ignored | (truth == ""), labels.values == value
        return cls(
            found.boxes[is_claimed],
            (found.scores * labels.scores)[is_claimed],
            sample.boxes[(truth == value) & ~is_ignored],
            sample.boxes[is_ignored],
        )


@dataclass(frozen=True)
class PRCurve:
    """Hits and false alarms from each threshold up, starting with none of either."""

    hits: np.ndarray
    alarms: np.ndarray
    hand_count: int
    image_count: int

    @classmethod
    def of(cls, cases: Iterable[Case], image_count: int, min_iou: float = MIN_OVERLAP) -> Self:
        outcomes, hand_count = [np.empty((0, 2))], 0
        for case in cases:
            order = np.argsort(-case.scores, kind="stable")
            ious = None if case.ious is None else case.ious[order]
            taken = assign(case.boxes[order], case.hands, case.ignored, min_iou, ious)
            outcomes.append(np.column_stack([case.scores[order], taken >= 0])[taken != FORGIVEN])
            hand_count += len(case.hands)
        scores, is_hit = np.concatenate(outcomes).T
        return cls.of_outcomes(scores, is_hit, hand_count, image_count)

    @classmethod
    def of_outcomes(
        cls, scores: np.ndarray, is_hit: np.ndarray, hand_count: int, image_count: int
    ) -> Self:
        # No threshold can part equal scores, so they make one step.
        _, steps = np.unique(-scores, return_inverse=True)
        hits, alarms = (np.r_[0, np.bincount(steps, w).cumsum()] for w in (is_hit, 1 - is_hit))
        return cls(hits, alarms, hand_count, image_count)

    @property
    def average_precision(self) -> float:
        """In percent: the area under the curve, each precision raised to the best that follows."""
        precision = self.hits[1:] / (self.hits + self.alarms)[1:]
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return 100 * float(envelope @ np.diff(self.hits)) / self.hand_count

    @property
    def last_point(self) -> dict[str, float]:
        """Precision and recall of all its detections together, in percent."""
        hits, count = float(self.hits[-1]), float(self.hits[-1] + self.alarms[-1])
        return {"precision": 100 * hits / max(count, 1), "recall": 100 * hits / self.hand_count}

    @property
    def average_recall(self) -> float:
        return float(self.recall_at(FPPI_POINTS).mean())

    @property
    def recall_curve(self) -> list[dict[str, float]]:
        points = zip(CURVE_POINTS.tolist(), self.recall_at(CURVE_POINTS).tolist(), strict=True)
        return [{"fppi": round(fppi, 4), "recall": round(recall, 2)} for fppi, recall in points]

    def recall_at(self, fppi: np.ndarray) -> np.ndarray:
        """In percent, with at most these numbers of false positives per image."""
        steps = np.searchsorted(self.alarms, fppi * self.image_count + 1e-9, side="right") - 1
        return 100 * self.hits[steps] / self.hand_count

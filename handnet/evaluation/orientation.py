"""How well headings and rotated rectangles are told."""

import cv2
import numpy as np

from handnet.data.orientation import has_rectangle
from handnet.evaluation.pr_curve import Case, PRCurve, assign
from handnet.rectangles import angle_gaps, angles_of
from handnet.structures import Detections, Sample, box_intersections, enclosing_box

TOLERANCES = (10, 20, 30)  # degrees


def orientation_metrics(
    samples: list[Sample], detections: list[Detections], threshold: float
) -> dict[str, float]:
    """Those that both the labels and the detections allow. A hand is found from `threshold` up."""
    hands = (hand for sample in samples for hand in sample.hands if not hand.ignored)
    if detections[0].rectangles is None or not any(map(has_rectangle, hands)):
        return {}
    curve = PRCurve.of(map(_rotated_case, samples, detections), len(samples))
    metrics = {"rotated_AP50": curve.average_precision}
    pairs = zip(samples, detections, strict=True)
    if gaps := [gap for s, found in pairs for gap in _heading_errors(s, found.above(threshold))]:
        metrics |= {f"heading_{n}": 100 * float(np.mean(np.array(gaps) <= n)) for n in TOLERANCES}
    return metrics


def rotated_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each of N rectangles' corners with each of M, as (N, M)."""
    ious = np.zeros((len(first), len(second)))
    for row, column in np.argwhere(box_intersections(enclosing_box(first), enclosing_box(second))):
        one, other = (cv2.convexHull(c.astype(np.float32)) for c in (first[row], second[column]))
        shared, _ = cv2.intersectConvexConvex(one, other)
        ious[row, column] = shared / max(cv2.contourArea(one) + cv2.contourArea(other) - shared, 1)
    return ious


def _rotated_case(sample: Sample, found: Detections) -> Case:
    """A hand that is labelled by a box alone is an upright rectangle."""
    hands = [hand for hand in sample.hands if not hand.ignored]
    corners = np.array(
        [h.corners or np.take(h.box, [[0, 1], [2, 1], [2, 3], [0, 3]]) for h in hands]
    )
    ious = rotated_ious(np.asarray(found.corners), corners.reshape(-1, 4, 2))
    return Case.of(sample, found)._replace(ious=ious)


def _heading_errors(sample: Sample, found: Detections) -> list[float]:
    if found.angles is None:
        return []
    case, hands = Case.of(sample, found), [hand for hand in sample.hands if not hand.ignored]
    return [
        float(angle_gaps(angles_of(np.array(hands[taken].corners)), angle))
        for taken, angle in zip(
            assign(case.boxes, case.hands, case.ignored), found.angles, strict=True
        )
        if taken >= 0 and hands[taken].has_heading
    ]

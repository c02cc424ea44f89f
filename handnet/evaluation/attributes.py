"""How well hands are told apart."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handnet.evaluation.pr_curve import FORGIVEN, Case, PRCurve, assign
from handnet.structures import Detections, Labels, Sample, box_ious


@dataclass(frozen=True)
class AttributeScores:
    """Over the hands that have the label. Each is judged by the surest detection that finds it."""

    values: list[str]
    confusion: np.ndarray  # [labelled, reported]; a last column counts hands that were not found
    average_precisions: dict[str, float]  # of the labelled values, in percent, at IoU 0.5

    @property
    def accuracy(self) -> float:
        """In percent of the hands that were found."""
        return 100 * float(self.confusion.trace() / max(1, self.confusion[:, :-1].sum()))

    def to_plain(self) -> dict[str, Any]:
        rows = dict(zip(self.values, self.confusion.tolist(), strict=True))
        return {
            "accuracy": round(self.accuracy, 2),
            "AP50": {value: round(ap, 2) for value, ap in self.average_precisions.items()},
            "confusion": {v: dict(zip(self.values, row, strict=False)) for v, row in rows.items()},
            "not_found": {value: row[-1] for value, row in rows.items()},
        }


def score_attributes(
    samples: list[Sample], detections: list[Detections]
) -> dict[str, AttributeScores]:
    """Of each attribute that both the labels and the detections have."""
    scores = {}
    for name in detections[0].attributes:
        if labelled := labelled_values(samples, name):
            respelt = (_spelt_as(labelled, name, found) for found in detections)
            scores[name] = _score(list(zip(samples, respelt, strict=True)), name, labelled)
    return scores


def attribute_metrics(scores: dict[str, AttributeScores]) -> dict[str, float]:
    """Values stay out of these names: they are users' text, which MLflow may refuse."""
    metrics = {}
    for name, score in scores.items():
        metrics[f"{name}_accuracy"] = score.accuracy
        metrics[f"{name}_AP50"] = float(np.mean([*score.average_precisions.values()]))
    return metrics


def labelled_values(samples: list[Sample], attribute: str) -> list[str]:
    hands = (hand for sample in samples for hand in sample.hands if not hand.ignored)
    return sorted({hand.attributes[attribute] for hand in hands if attribute in hand.attributes})


def _spelt_as(labelled: list[str], name: str, found: Detections) -> Detections:
    """A model that says `fist` is right about a hand labelled `FIST`."""
    spellings = {value.casefold(): value for value in labelled} | {v: v for v in labelled}
    values, scores = found.attributes[name]
    respelt = [spellings.get(value) or spellings.get(value.casefold(), value) for value in values]
    return replace(found, attributes={name: Labels(np.array(respelt, dtype=str), scores)})


def _score(
    pairs: list[tuple[Sample, Detections]], name: str, labelled: list[str]
) -> AttributeScores:
    counts: Counter[tuple[str, str]] = Counter()
    for sample, found in pairs:
        case = Case.of(sample, found)
        taken = assign(case.boxes, case.hands, case.ignored)
        reported = dict(zip(taken.tolist(), found.attributes[name].values.tolist(), strict=True))
        truth = sample.values_of(name)[~sample.is_ignored].tolist()
        counts.update((value, reported.get(hand, "")) for hand, value in enumerate(truth) if value)
    values = sorted({value for pair in counts for value in pair if value})
    confusion = np.array([[counts[row, column] for column in (*values, "")] for row in values])
    return AttributeScores(values, confusion, _average_precisions(pairs, name, labelled))


def _average_precisions(
    pairs: list[tuple[Sample, Detections]], name: str, labelled: list[str]
) -> dict[str, float]:
    """As `Case.of_value` would give, in one pass: each detection reports one value only."""
    outcomes, hand_counts = [], Counter[str]()
    for sample, found in pairs:
        truth, (claims, chances) = sample.values_of(name), found.attributes[name]
        is_ignored, boxes = sample.is_ignored | (truth == ""), sample.boxes
        order = np.argsort(-(scores := found.scores * chances), kind="stable")
        ranked, hands = found.boxes[order], boxes[~is_ignored]
        ious = box_ious(ranked, hands) * (claims[order, None] == truth[~is_ignored])
        taken = assign(ranked, hands, boxes[is_ignored], ious=ious)
        counted = order[taken != FORGIVEN]
        outcomes.append((claims[counted], scores[counted], taken[taken != FORGIVEN] >= 0))
        hand_counts.update(truth[~is_ignored].tolist())
    claims, scores, is_hit = map(np.concatenate, zip(*outcomes, strict=True))
    return {
        value: PRCurve.of_outcomes(
            scores[own := claims == value], 1.0 * is_hit[own], hand_counts[value], len(pairs)
        ).average_precision
        for value in labelled
    }

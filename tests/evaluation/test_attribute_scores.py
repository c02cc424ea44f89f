import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import found, sample_with

from handnet.data.ingest.scan import SourceIndex
from handnet.evaluation.attributes import score_attributes
from handnet.evaluation.coco import score_coco
from handnet.evaluation.detections_file import read_detections
from handnet.evaluation.plots import plot_confusion
from handnet.evaluation.pr_curve import Case, PRCurve
from handnet.evaluation.sheets import find_mistakes
from handnet.structures import Detections, Hand, Labels, Sample

BOXES = [(100 * n, 0, 100 * n + 50, 50) for n in range(5)]


def labelled(*values):
    sample = sample_with(*BOXES[: len(values)])
    hands = zip(sample.hands, values, strict=True)
    return replace(
        sample, hands=tuple(replace(h, attributes={"side": v} if v else {}) for h, v in hands)
    )


@pytest.fixture
def scores(tmp_path):
    claims = [
        (4, "left", 1),
        (0, "left", 0.9),
        (1, "right", 0.9),
        (2, "right", 0.9),
        (0, "right", 0.5),
    ]
    entries = [
        {"file_name": "a.jpg", "bbox": [100 * hand, 0, 50, 50], "score": 0.9 - rank / 10}
        | {"side": side, "side_score": confidence}
        for rank, (hand, side, confidence) in enumerate(claims)
    ]
    (tmp_path / "found.json").write_text(json.dumps(entries))
    samples = [labelled("left", "left", "right", "right", None)]
    return score_attributes(
        samples, read_detections(tmp_path / "found.json", samples, "test", SourceIndex())
    )["side"]


def test_accuracy_confusion_and_ap_worked_out_by_hand(scores):
    assert scores.to_plain() == {
        "accuracy": 66.67,
        # Left: the unlabelled hand is forgiven, then one of two. Right: an alarm, then one of two.
        "AP50": {"left": 50, "right": 25},
        "confusion": {"left": {"left": 1, "right": 1}, "right": {"left": 0, "right": 1}},
        "not_found": {"left": 0, "right": 1},
    }


def test_values_are_plotted_as_text(scores, tmp_path):
    plot_confusion("side", replace(scores, values=[r"$\nonsense$", "b"]), "$^$", tmp_path / "a.png")
    assert (tmp_path / "a.png").stat().st_size > 0


def test_detections_without_the_attribute_are_not_scored_on_it():
    assert score_attributes([labelled("left", "right")], [found((*BOXES[0], 1))]) == {}


def test_an_ignored_hand_is_no_miss_and_makes_no_false_alarm():
    hand, crowd, hard = sample_with(*BOXES[:3]).hands
    hands = hand, replace(crowd, ignored=True), replace(hard, ignored=True)
    sample = replace(sample_with(), hands=hands)
    detections = found((100, 0, 120, 20, 0.9), (*BOXES[1], 0.8), (*BOXES[0], 0.7))
    assert score_coco([sample], [detections]).metrics["mAP"] == pytest.approx(100)
    assert PRCurve.of([Case.of(sample, detections)], 1).average_precision == 100
    assert find_mistakes([sample], [detections], 0) == ([], [])


def test_equal_scores_do_not_depend_on_their_order():
    hit, alarm = (*BOXES[0], 0.5), (*BOXES[1], 0.5)
    for rows in ((hit, alarm), (alarm, hit)):
        case = Case.of(sample_with(BOXES[0]), found(*rows))
        assert PRCurve.of([case], 1).average_precision == 50


@pytest.mark.parametrize("seed", range(5))
def test_one_pass_gives_each_values_own_curve(seed):
    random, samples, detections = np.random.default_rng(seed), [], []
    for _ in range(20):
        boxes = np.tile(random.uniform(0, 40, (4, 2)), 2) + np.array([0, 0, 30, 30])
        values = random.choice(["a", "b", "c", ""], 4)
        hands = tuple(
            Hand(tuple(box), None, {"class": value} if value else {}, random.random() < 0.1)
            for box, value in zip(boxes, values.tolist(), strict=True)
        )
        samples.append(Sample(Path("a"), "a", 99, 99, hands))
        near = boxes.repeat(3, axis=0) + random.normal(0, 3, (12, 4))
        labels = Labels(random.choice(["a", "b", "d"], 12), random.random(12))
        detections.append(Detections(near, random.random(12), {"class": labels}).best())
    scores = score_attributes(samples, detections)["class"].average_precisions
    for value in "abc":
        cases = (
            Case.of_value(*pair, "class", value) for pair in zip(samples, detections, strict=True)
        )
        assert scores[value] == pytest.approx(PRCurve.of(cases, 20).average_precision)
    assert scores["a"] > 0

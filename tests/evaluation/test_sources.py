"""Reports on mixtures, on partly labelled images and on images without hands."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from label_writers import write_images
from support import found, sample_with, tiny_model

from handnet.evaluation.report import Report
from handnet.evaluation.sheets import find_wrong_values
from handnet.evaluation.sources import across_sources, false_alarm_rate
from handnet.structures import Dataset, Hand, Labels, Source
from handnet.training.history import score
from handnet.utils.files import read_json

HAND, ELSEWHERE, BESIDE = (0, 0, 50, 50), (200, 200, 250, 250), (25, 0, 75, 50)


@pytest.mark.parametrize(
    ("is_exhaustive", "wrong", "precision"),
    [(True, ELSEWHERE, 50), (False, ELSEWHERE, 100), (False, BESIDE, 50)],
)
def test_an_unlabelled_hand_is_no_false_alarm_where_some_are(is_exhaustive, wrong, precision):
    sample = replace(sample_with(HAND), source=Source(is_exhaustive=is_exhaustive))
    report = Report(Dataset("a", {"test": [sample]}), "test", [found((*wrong, 0.9), (*HAND, 0.8))])
    assert report.metrics()["AP50"] == precision


def test_the_rate_of_false_alarms_counts_images_without_hands_at_the_threshold():
    samples = [sample_with(), sample_with(), sample_with(), sample_with(), sample_with(HAND)]
    alarm = (*ELSEWHERE, 0.6)
    detections = [found(alarm, alarm), found((*HAND, 0.4)), found(), found(), found(alarm)]
    assert false_alarm_rate(samples, detections, 0.5) == {"false_alarm_rate": 25}
    assert false_alarm_rate(samples[4:], detections[4:], 0.5) == {}


def test_sources_count_equally_and_a_collapse_costs_more_than_its_part():
    def validation(large, small):
        metrics = across_sources({"large": {"mAP": large}, "small": {"mAP": small}, "rooms": {}})
        return {f"val/{name}": value for name, value in metrics.items()}

    assert validation(90, 10) == {"val/mAP": 50, "val/large/mAP": 90, "val/small/mAP": 10}
    assert [score(validation(*pair)) for pair in ((90, 10), (40, 40))] == pytest.approx([30, 40])


def test_the_sheet_of_wrong_classes_names_the_true_one():
    hands = Hand(HAND, attributes={"class": "fist"}), Hand(ELSEWHERE, attributes={"class": "Palm"})
    labels = {"class": Labels(np.array(["palm", "palm"]), np.ones(2))}
    detections = replace(found((*HAND, 0.9), (*ELSEWHERE, 0.8)), attributes=labels)
    wrong = find_wrong_values([replace(sample_with(), hands=hands)], [detections], 0.5, "class")
    assert [(m.caption, tuple(m.box)) for m in wrong] == [("is fist, not palm", HAND)]


@pytest.mark.parametrize(("threshold", "rate"), [(0.0, 100), (1.0, 0)])
def test_a_folder_without_labels_can_be_scored_for_false_alarms(handnet, capsys, threshold, rate):
    model, _ = tiny_model()
    model.config = model.config.model_copy(update={"threshold": threshold})
    model.save(Path("model"))
    write_images(Path("rooms"), [f"{n}.png" for n in range(7)])
    assert "--coverage" in handnet("evaluate", "rooms", "model")
    assert handnet("evaluate", "rooms", "model", "--coverage", "none", "--report", "report") == 0
    assert "7 without a hand" in capsys.readouterr().out
    assert read_json(Path("report/metrics.json")) == {"false_alarm_rate": rate}
    assert Path("report/pictures/false_alarms.png").exists()

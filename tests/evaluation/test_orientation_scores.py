import json
from dataclasses import replace

import numpy as np
import pytest
from support import found, sample_with

from handnet import evaluate
from handnet.evaluation.orientation import orientation_metrics, rotated_ious
from handnet.rectangles import angles_of, relative_to
from handnet.structures import Hand, to_xywh

BOX = (60, 60, 140, 140)


def rectangle(degrees, length=80, width=20):
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    upright = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)]) * (width, length) / 2
    return upright @ [[cos, sin], [-sin, cos]] + 100


def metrics(truth, *guesses, has_heading=True):
    hand = Hand(BOX, tuple(map(tuple, rectangle(truth))), has_heading=has_heading)
    box = found([*BOX, 0.9])
    detections = [
        replace(box, rectangles=relative_to(box.boxes, rectangle(n)[None]), has_headings=True)
        for n in guesses
    ]
    samples = [replace(sample_with(), hands=(hand,))] * len(guesses)
    return orientation_metrics(samples, detections, 0.5)


def test_rotated_ious():
    square, others = rectangle(0, 40, 40), [rectangle(45, 40, 40), rectangle(90), rectangle(0) + 99]
    ious = rotated_ious(square[None, ::-1], np.array(others))
    assert ious[0] == pytest.approx([0.5**0.5, 1 / 3, 0], abs=1e-4)


def test_headings_are_compared_the_short_way_round():
    scores = metrics(355, 3, 340, 20, 175)
    assert [scores[f"heading_{n}"] for n in (10, 20, 30)] == [25, 50, 75]


def test_rotated_ap_takes_either_direction_but_not_a_crossed_rectangle():
    assert metrics(30, 210, has_heading=False) == {"rotated_AP50": 100}
    assert metrics(30, 120)["rotated_AP50"] == 0


def test_a_detections_file_may_have_corners_and_angles(dataset, oxford_folder, tmp_path):
    records = [
        {"file_name": sample.name, "bbox": to_xywh(hand.box), "score": 0.9}
        | {"corners": hand.corners[::-1], "angle": float(angles_of(np.array(hand.corners)))}
        for sample in dataset.splits["test"]
        for hand in sample.hands
    ]
    (path := tmp_path / "found.json").write_text(json.dumps(records))
    scores = evaluate(oxford_folder, path)
    assert (scores["rotated_AP50"], scores["heading_10"]) == (100, 100)

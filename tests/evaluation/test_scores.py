import json

import pytest
from support import found, sample_with

from handnet.data.ingest.scan import SourceIndex
from handnet.errors import HandnetError
from handnet.evaluation.coco import score_coco
from handnet.evaluation.detections_file import read_detections
from handnet.evaluation.oxford import official_ap
from handnet.evaluation.proposals import proposal_curve
from handnet.evaluation.sheets import find_mistakes

BIG, OTHER, SMALL = (0, 0, 50, 50), (200, 200, 260, 260), (100, 100, 120, 120)
NOWHERE = (400, 400, 450, 450)


def test_coco_scores_worked_out_by_hand():
    detections = found((*BIG, 0.9), (*NOWHERE, 0.8), (200, 200, 260, 238, 0.7))  # IoU 0.63
    scores = score_coco([sample_with(BIG, OTHER)], [detections])
    loose, tight = 100 * (51 + 50 * 2 / 3) / 101, 100 * 51 / 101
    mean = (3 * loose + 7 * tight) / 10
    expected = {"mAP": mean, "AP50": loose, "AP75": tight, "AP_medium": mean}
    assert scores.metrics == pytest.approx(expected)
    assert scores.best_threshold == 0.9  # F0.5 is 0.83 there, and 0.71 with all three


def test_no_detections_score_zero():
    assert score_coco([sample_with(BIG)], [found()]).metrics["mAP"] == 0
    assert official_ap([sample_with(BIG)], [found()]) == 0


@pytest.mark.parametrize(
    ("first", "expected"),
    [(SMALL, 100), (NOWHERE, 50), ((100, 100, 150, 150), 50)],
    ids=["on a small hand", "on nothing", "under 35% on a small hand"],
)
def test_the_official_protocol_forgives_only_small_hands(first, expected):
    assert official_ap([sample_with(BIG, SMALL)], [found((*first, 0.9), (*BIG, 0.5))]) == expected


def test_the_official_protocol_skips_images_without_a_big_hand_and_counts_repeats():
    samples = [sample_with(BIG, OTHER), sample_with(SMALL)]
    detections = [found((*BIG, 0.9), (*BIG, 0.8), (*OTHER, 0.7)), found((*NOWHERE, 1))]
    assert official_ap(samples, detections) == pytest.approx(100 * (6 + 5 * 2 / 3) / 11)
    assert official_ap(samples[1:], detections[1:]) is None


def test_proposal_recall_and_mabo():
    proposals = [found((0, 0, 50, 20, 3), (*OTHER, 2), (0, 0, 50, 40, 1)), found()]
    one, two, five, *_ = proposal_curve([sample_with(BIG, OTHER), sample_with()], proposals)
    assert [point["recall"] for point in (one, two, five)] == [0, 50, 100]
    assert [point["MABO"] for point in (one, two, five)] == pytest.approx([20, 70, 90])


def test_the_worst_mistakes_come_first():
    detections = found((*BIG, 0.9), (*NOWHERE, 0.8), (*BIG, 0.7), (*OTHER, 0.1))
    misses, alarms = find_mistakes([sample_with(BIG, SMALL, OTHER)], [detections], 0.5)
    assert [tuple(miss.box) for miss in misses] == [OTHER, SMALL]
    assert [tuple(alarm.box) for alarm in alarms] == [NOWHERE, BIG]


@pytest.fixture
def read(tmp_path):
    def read(encoding="utf-8", **change):
        entry = {"file_name": "b/1.jpg", "bbox": [1, 2, 3, 4], "score": 0.5} | change
        (tmp_path / "found.json").write_text(json.dumps([entry]), encoding)
        samples = [sample_with(name=name) for name in ("a/1.jpg", "b/1.jpg", "é.jpg")]
        return [
            hands.boxes.tolist()
            for hands in read_detections(tmp_path / "found.json", samples, "test", SourceIndex())
        ]

    return read


@pytest.mark.parametrize("name", ["b/1.jpg", "/mnt/set/b/1.jpg", "C:\\set\\b\\1.jpg"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_detections_file_from_any_machine(read, name, encoding):
    assert read(encoding, file_name=name) == [[], [[1, 2, 4, 6]], []]
    assert read(encoding, file_name="e\u0301.jpg") == [[], [], [[1, 2, 4, 6]]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file_name": "1.jpg"}, "could be a/1.jpg or b/1.jpg"),
        ({"file_name": "c/1.jpg"}, "is not in this split"),
        ({"bbox": [1, 2, -3, 4]}, r"\[0\]\['bbox'\]\[2\]"),
        ({"score": float("nan")}, r"\[0\]\['score'\]"),
    ],
)
def test_a_bad_detection_is_named(read, change, message):
    with pytest.raises(HandnetError, match=message):
        read(**change)

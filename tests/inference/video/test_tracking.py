"""The tracker, on detections that are made up from known paths."""

import numpy as np
import pytest
from support import ATTRIBUTES

from benchmarks.identities import KINDS, RATE, SIZE, idf1, paths
from handnet.inference.hands import Hands
from handnet.inference.video.tracking import Tracker
from handnet.structures import Labels, box_ious

BOX = np.array([100.0, 100, 180, 180])


def hands_of(*rows):
    """From rows of a box, a score and a side."""
    boxes, scores, sides = (np.array([row[n] for row in rows]) for n in range(3))
    return Hands(boxes.reshape(-1, 4), scores, {"side": Labels(sides, np.full(len(rows), 0.8))})


def tracked(frames, rate=RATE):
    tracker = Tracker(0.5, ATTRIBUTES)
    return [tracker(hands, number / rate, SIZE) for number, hands in enumerate(frames)]


def as_detected(boxes, is_seen, random):
    """With jitter, misses, doubts, wrong sides and false alarms. Overlapping hands give one box."""
    for own, seen in zip(boxes, is_seen, strict=True):
        shown = seen & (random.random(2) > 0.08) & [True, box_ious(own, own)[0, 1] < 0.4]
        rows = [
            (
                (own[n] + random.normal(0, 3, 4)).clip(0, SIZE * 2),
                random.uniform(0.4, 0.9),
                ATTRIBUTES["side"][n ^ (random.random() < 0.2)],
            )
            for n in np.flatnonzero(shown)
        ]
        alarm = BOX + np.tile(random.uniform(-90, 280, 2), 2), 0.55, "left"
        yield hands_of(*rows, *[alarm] * (random.random() < 0.05))


@pytest.mark.parametrize("kind", KINDS)
def test_identities_last(kind):
    scores = []
    for random in map(np.random.default_rng, range(12)):
        boxes, is_seen = paths(kind, random)
        scores.append(
            idf1(boxes.clip(0, SIZE * 2), is_seen, tracked(as_detected(boxes, is_seen, random)))
        )
    assert np.mean(scores) >= 90, scores


def test_idf1_counts_a_swap_of_identities():
    boxes, is_seen = paths("occlusion", np.random.default_rng(0))
    numbers = [np.array([1, 2] if n < 45 else [2, 1]) for n in range(60)]
    frames = [Hands(b, np.ones(2), track_ids=n) for b, n in zip(boxes, numbers, strict=True)]
    assert idf1(boxes, is_seen | True, frames) == 75


@pytest.mark.parametrize(
    ("scores", "shown"),
    [
        ([0.9] * 3 + [0.3] * 20, [1] * 23),  # doubtful detections hold a track
        ([0.3] * 9, [0] * 9),  # but start none
        ([0, 0.55, 0, 0.55, 0.55, 0.55], [0] * 5 + [1]),  # a hand must last to be believed
        ([0, 0.9, 0], [0, 1, 0]),  # unless it is certain
        ([0.9] * 3 + [0] * 12 + [0.55], [1] * 11 + [0] * 4 + [1]),  # a gap is bridged for a while
        ([0.9] + [0] * 70 + [0.9], [1] + [0] * 70 + [2]),
    ],
)
def test_when_a_hand_is_shown_and_by_which_number(scores, shown):
    frames = tracked((hands_of((BOX, score, "left")) for score in scores), rate=29)
    assert [int(hands.track_ids.sum()) for hands in frames] == shown


def test_a_box_is_steady_at_rest_and_does_not_lag_at_speed():
    random = np.random.default_rng(0)
    noisy = BOX + random.normal(0, 2, (90, 4))
    resting = np.vstack([h.boxes for h in tracked(hands_of((box, 0.9, "left")) for box in noisy)])
    assert np.diff(resting, axis=0).std() < 0.45 * np.diff(noisy, axis=0).std()
    moving = BOX + np.arange(11)[:, None] * [40, 0, 40, 0]
    last = tracked(hands_of((box, 0.9, "left")) for box in moving)[-1]
    assert abs(last.boxes - moving[-1]).max() < 3


def test_a_track_votes_on_its_side_and_follows_its_gesture():
    tracker, said = Tracker(0.5, {"side": (), "class": ()}), []
    for number in range(60):
        values = {"side": "right" if number % 4 == 3 else "left", "class": "ab"[number >= 40]}
        labels = {name: Labels(np.array([value]), np.ones(1)) for name, value in values.items()}
        (record,) = tracker(Hands(BOX[None], np.ones(1), labels), number / RATE, SIZE).to_records()
        said.append(record["side"] + record["class"])
    assert said[:40] == ["lefta"] * 40 and said[-5:] == ["leftb"] * 5


def test_a_second_box_on_a_hand_is_no_second_hand_and_a_still_clock_does_no_harm():
    frame = hands_of((BOX, 0.9, "left"), (np.add(BOX, [5, 5, -30, -30]), 0.8, "left"))
    frames = tracked([frame] * 5, rate=np.inf)
    assert [hands.boxes.tolist() for hands in frames] == [[BOX.tolist()]] * 5

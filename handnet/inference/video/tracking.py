"""Following hands from frame to frame.

As in ByteTrack, doubtful detections hold a track but never start one. Hands move further in a
frame than they are wide, so they are matched by distance, and not by overlap.
"""

from collections import defaultdict
from itertools import count

import numpy as np

from handnet.inference.hands import FoundHand, Hands, Label
from handnet.inference.video.smoothing import OneEuroFilter, RectangleFilter
from handnet.rectangles import relative_to
from handnet.structures import Attributes, Labels, box_areas, box_intersections

DOUBTFUL, CERTAIN = 0.35, 1.25  # times the threshold: it holds a track; it needs no second frame
CONFIRMING_FRAMES = 3
# Seconds for which a track is shown with no detection, is held by doubtful ones, and is remembered.
BRIDGED, HELD, REMEMBERED = 0.3, 1.5, 2.0
# Distances are in hand sizes. How far a hand may be from where it was expected:
REACH, REACH_PER_SECOND, MAX_REACH = 0.9, 6.0, 4.0
OTHER_LABEL = 0.4  # what it adds to the distance if an attribute surely differs
INSIDE = 0.6  # of a detection's area, on a track, for it not to be another hand
VELOCITY_SECONDS, VOTE_SECONDS = 0.06, 0.5  # over which the past fades
MIN_SECONDS = 1e-3  # between frames, whatever their clock says


class Track:
    def __init__(self, hand: FoundHand, time: float) -> None:
        self.box, self.velocity = np.array(hand.box), np.zeros(2)
        self.smoothed = OneEuroFilter(self.box)
        self.rectangle = hand.corners and RectangleFilter(_relative(hand), hand.angle is not None)
        self.seen = self.surely_seen = time
        self.score, self.frames = hand.score, 1
        self.number: int | None = None  # once it is confirmed
        self.votes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._vote(hand, 0)

    def drift(self, time: float) -> np.ndarray:
        """Since it was last seen. A hand does not keep its course for long."""
        return np.tile(self.velocity, 2) * min(time - self.seen, BRIDGED)

    def label(self, attribute: str) -> Label:
        votes = self.votes[attribute]
        value = max(votes, key=votes.__getitem__)
        return Label(value, votes[value] / sum(votes.values()))

    def update(self, hand: FoundHand, time: float, is_sure: bool) -> None:
        seconds, box = time - self.seen, np.array(hand.box)
        velocity = (box - self.box).reshape(2, 2).mean(axis=0) / seconds
        self.velocity += seconds / (seconds + VELOCITY_SECONDS) * (velocity - self.velocity)
        self.box, self.seen, self.score = box, time, hand.score
        self.frames += is_sure
        self.surely_seen = time if is_sure else self.surely_seen
        self.smoothed(box, seconds)
        if self.rectangle:
            self.rectangle(_relative(hand), seconds)
        self._vote(hand, seconds)

    def _vote(self, hand: FoundHand, seconds: float) -> None:
        """Votes for a class fade, since a gesture changes. A side does not."""
        for name, (value, confidence) in hand.attributes.items():
            votes = self.votes[name]
            for earlier in votes:
                votes[earlier] *= np.exp(-seconds / VOTE_SECONDS) if name == "class" else 1
            votes[value] += hand.score * confidence + 1e-9


class Tracker:
    """One for each video. Give it every frame's detections, of any score."""

    def __init__(self, threshold: float, attributes: Attributes) -> None:
        self.threshold, self.attributes = threshold, attributes
        self.tracks: list[Track] = []
        self._numbers = count(1)
        self._time: float | None = None

    def __call__(self, found: Hands, time: float, size: tuple[int, int]) -> Hands:
        """The tracked hands, in a frame of that width and height."""
        previous = self._time
        self._time = time = time if previous is None else max(time, previous + MIN_SECONDS)
        hands = list(found.above(DOUBTFUL * self.threshold))
        sure = [hand for hand in hands if hand.score >= self.threshold]
        doubtful = [hand for hand in hands if hand.score < self.threshold]
        shown = [t for t in self.tracks if t.number and time - t.seen <= BRIDGED]

        sure = self._match(shown, sure, time, is_sure=True)
        waiting = [track for track in self.tracks if track.seen < time]
        sure = self._match(waiting, self._apart(sure, time), time, is_sure=True)
        held = [t for t in shown if t.seen < time and time - t.surely_seen <= HELD]
        self._match(held, self._apart(doubtful, time), time, is_sure=False)
        for hand in sure:
            self.tracks += [Track(each, time) for each in self._apart([hand], time)]

        self.tracks = [t for t in self.tracks if time - t.seen <= (REMEMBERED if t.number else 0)]
        for track in self.tracks:
            is_certain = previous is None or track.score >= CERTAIN * self.threshold
            if not track.number and (is_certain or track.frames >= CONFIRMING_FRAMES):
                track.number = next(self._numbers)
        return self._shown(found, time, size)

    def _match(
        self, tracks: list[Track], hands: list[FoundHand], time: float, is_sure: bool
    ) -> list[FoundHand]:
        """Nearest pairs first. Returns the hands that are left."""
        if not (tracks and hands):
            return hands
        distances = _distances(tracks, hands, time)
        reach = [min(MAX_REACH, REACH + REACH_PER_SECOND * (time - t.seen)) for t in tracks]
        distances[distances > np.array(reach)[:, None] * (1 if is_sure else 0.6)] = np.inf
        left = dict(enumerate(hands))
        while distances.min() < np.inf:
            row, column = divmod(int(distances.argmin()), len(hands))
            tracks[row].update(left.pop(column), time, is_sure)
            distances[row], distances[:, column] = np.inf, np.inf
        return list(left.values())

    def _apart(self, hands: list[FoundHand], time: float) -> list[FoundHand]:
        """Those that are no second box on a hand which this frame has shown already."""
        taken = np.array([track.box for track in self.tracks if track.seen == time]).reshape(-1, 4)
        boxes = np.array([hand.box for hand in hands]).reshape(-1, 4)
        smaller = np.minimum(box_areas(boxes)[:, None], box_areas(taken))
        is_second = (box_intersections(boxes, taken) > INSIDE * smaller).any(axis=1)
        return [hands[place] for place in np.flatnonzero(~is_second)]

    def _shown(self, found: Hands, time: float, size: tuple[int, int]) -> Hands:
        tracks = [
            track
            for track in self.tracks
            if track.number and time - track.seen <= BRIDGED * (track.frames >= CONFIRMING_FRAMES)
        ]
        whole = np.array([t.smoothed.box + t.drift(time) for t in tracks]).reshape(-1, 4)
        boxes, attributes = whole.clip(0, size * 2), {}
        for name in self.attributes:
            labels = [track.label(name) for track in tracks]
            values = np.array([label.value for label in labels], str)
            attributes[name] = Labels(values, np.array([label.score for label in labels]))
        scores = np.array([track.score for track in tracks])
        corners = np.reshape([t.rectangle.corners for t in tracks if t.rectangle], (-1, 4, 2))
        rectangles = None if found.rectangles is None else corners
        numbers = np.array([track.number for track in tracks], int)
        hands = Hands(boxes, scores, attributes, rectangles, found.has_headings, track_ids=numbers)
        return hands.select(box_areas(boxes) > box_areas(whole) / 2).best()  # else it has left


def _relative(hand: FoundHand) -> np.ndarray:
    return relative_to(np.array([hand.box]), np.array([hand.corners]))[0]


def _distances(tracks: list[Track], hands: list[FoundHand], time: float) -> np.ndarray:
    """(tracks, hands): how far each is from where, how large and what it was expected to be."""
    expected = np.array([track.box + track.drift(time) for track in tracks])[:, None]
    boxes = np.array([hand.box for hand in hands])
    old, new = (np.sqrt(box_areas(each)).clip(min=1) for each in (expected, boxes))
    shifts = (expected[..., :2] + expected[..., 2:] - boxes[:, :2] - boxes[:, 2:]) / 2
    distances = np.linalg.norm(shifts, axis=-1) / np.sqrt(old * new) + abs(np.log(new / old))
    for name in hands[0].attributes.keys() - {"class"}:
        known, seen = [track.label(name) for track in tracks], [h.attributes[name] for h in hands]
        differs = [[(a.value != b.value) * a.score * b.score for b in seen] for a in known]
        distances += OTHER_LABEL * np.array(differs)
    return distances

"""Generated paths of two hands with known identities, and IDF1."""

from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment

from handnet.inference.hands import Hands
from handnet.structures import box_ious

SIZE, RATE, FRAMES = (640, 480), 30, 60
KINDS = ("crossing", "occlusion", "leaving")


def paths(kind: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Boxes (FRAMES, 2, 4), and whether each hand can be seen."""
    time, half = np.linspace(0, 1, FRAMES)[:, None], random.uniform(40, 60, (2, 1))
    y = 240 + random.uniform(-30, 30, 2) + 40 * np.sin(6 * time + random.uniform(0, 6, 2))
    x: np.ndarray = {
        "crossing": 320 + np.cos(2 * np.pi * time) * [-220, 220],  # and back
        "occlusion": [200, 440] + 60 * np.sin(5 * time + random.uniform(0, 6, 2)),
        "leaving": [180, 420] + np.sin(np.pi * time) ** 2 * [0, 400],
    }[kind]
    centres = np.stack([x, y], axis=-1)
    is_seen = x < SIZE[0]
    if kind == "occlusion":
        is_seen[(start := random.integers(15, 35)) : start + random.integers(4, 15), 0] = False
    return np.concatenate([centres - half, centres + half], axis=-1), is_seen


def idf1(
    boxes: np.ndarray, is_seen: np.ndarray, tracked: list[Hands], min_iou: float = 0.5
) -> float:
    """In percent: F1 under the best pairing of true identities with tracks."""
    agreements: Counter[tuple[int, int]] = Counter()
    for truth, seen, hands in zip(boxes, is_seen, tracked, strict=True):
        is_match = box_ious(truth, hands.boxes) * seen[:, None] >= min_iou
        for identity, place in np.argwhere(is_match).tolist():
            agreements[identity, hands[place].track_id or 0] += 1
    table = np.zeros((boxes.shape[1], 1 + max((number for _, number in agreements), default=0)))
    for pair, count in agreements.items():
        table[pair] = count
    right = table[linear_sum_assignment(table, maximize=True)].sum()
    return float(200 * right / (is_seen.sum() + sum(map(len, tracked))))

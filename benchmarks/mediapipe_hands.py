"""MediaPipe Hands behind a pipe, in an environment of its own: a path in, its boxes out."""

import json
import sys

import mediapipe
import numpy as np
from PIL import Image

MAX_HANDS = 10


def main() -> None:
    hands = mediapipe.solutions.hands.Hands(
        True, MAX_HANDS, min_detection_confidence=float(sys.argv[1])
    )
    for line in sys.stdin:
        image = Image.open(line.rstrip("\n")).convert("RGB")
        result, rows = hands.process(np.asarray(image)), []
        for marks, side in zip(result.multi_hand_landmarks or [], result.multi_handedness or []):  # noqa: B905
            points = np.array([(mark.x, mark.y) for mark in marks.landmark]) * image.size
            # It gives out no score of being a hand, only that of the side.
            rows.append([*points.min(axis=0), *points.max(axis=0), side.classification[0].score])
        print(json.dumps(rows), flush=True)


if __name__ == "__main__":
    main()

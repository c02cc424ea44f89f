"""MediaPipe Hands behind a pipe, in an environment of its own: a path in, an image's boxes out."""

import json
import sys

import cv2
import mediapipe
import numpy as np
from PIL import Image

MAX_HANDS = 10
VIDEOS = (".mkv", ".mp4")


def in_video(path: str, confidence: float) -> None:
    """In its tracking mode, and for two hands, as it is by default."""
    video = cv2.VideoCapture(path)
    with mediapipe.solutions.hands.Hands(min_detection_confidence=confidence) as hands:
        while (frame := video.read()[1]) is not None:
            hands.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))


def main() -> None:
    confidence = float(sys.argv[1])
    hands = mediapipe.solutions.hands.Hands(True, MAX_HANDS, min_detection_confidence=confidence)
    for line in sys.stdin:
        path = line.rstrip("\n")
        if path.endswith(VIDEOS):
            in_video(path, confidence)
            print([], flush=True)
            continue
        result, rows = hands.process(np.asarray(image := Image.open(path).convert("RGB"))), []
        for marks, side in zip(result.multi_hand_landmarks or [], result.multi_handedness or []):  # noqa: B905
            points = np.array([(mark.x, mark.y) for mark in marks.landmark]) * image.size
            # It gives out no score of being a hand, only that of the side.
            rows.append([*points.min(axis=0), *points.max(axis=0), side.classification[0].score])
        print(json.dumps(rows), flush=True)


if __name__ == "__main__":
    main()

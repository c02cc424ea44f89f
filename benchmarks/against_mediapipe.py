"""An exported model against MediaPipe Hands: time per image, decoding included, and AP."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from handnet import HandDetector
from handnet.data.dataset import read_dataset
from handnet.evaluation.coco import score_coco
from handnet.evaluation.oxford import official_ap
from handnet.inference.onnx.engine import OnnxEngine
from handnet.structures import Detections, Sample

GROWTHS = (0, 0.05, 0.1, 0.15, 0.2, 0.25)  # on each side: landmarks lie inside a hand's outline
TUNING_IMAGES = 300


class MediaPipe:
    def __init__(self, python: str, confidence: float) -> None:
        command = [python, str(Path(__file__).with_name("mediapipe_hands.py")), str(confidence)]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, text=True)

    def __call__(self, path: Path) -> Detections:
        assert self.process.stdout
        print(path, file=self.process.stdin, flush=True)
        rows = np.array(json.loads(self.process.stdout.readline())).reshape(-1, 5)
        return Detections(rows[:, :4], rows[:, 4]).select(np.argsort(-rows[:, 4]))


def grown(found: list[Detections], growth: float) -> list[Detections]:
    def widen(boxes: np.ndarray) -> np.ndarray:
        return boxes + growth * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-1, -1, 1, 1]

    return [Detections(widen(each.boxes), each.scores) for each in found]


def best_growth(rival: MediaPipe, samples: list[Sample]) -> float:
    found = [rival(sample.path) for sample in samples]
    return max(
        GROWTHS, key=lambda growth: score_coco(samples, grown(found, growth)).metrics["AP50"]
    )


def compare_on_video(ours: HandDetector, rival: MediaPipe, clips: list[Path]) -> None:
    frames, own, theirs = 0, 0.0, 0.0
    for clip in clips:
        started = time.perf_counter()
        frames += sum(1 for _ in ours.track(clip))
        between = time.perf_counter()
        rival(clip)
        own, theirs = own + between - started, theirs + time.perf_counter() - between
    print(
        f"Tracking {frames:,} frames: handnet {1000 * own / frames:.1f} ms, "
        f"MediaPipe {1000 * theirs / frames:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.against_mediapipe", description=__doc__)
    parser.add_argument("data", type=Path, help="a converted dataset")
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument("python", help="that of an environment with mediapipe==0.10.21")
    parser.add_argument("--confidence", type=float, default=0.5, help="MediaPipe's threshold")
    parser.add_argument("--clips", nargs="*", type=Path, help="also track these .mp4 or .mkv")
    given = parser.parse_args()
    dataset = read_dataset(given.data)
    splits, rival = dataset.splits, MediaPipe(given.python, given.confidence)
    growth, test = best_growth(rival, splits["val"][:TUNING_IMAGES]), splits["test"]
    ours = HandDetector(OnnxEngine(given.model, "cpu", threads=len(os.sched_getaffinity(0))))
    detectors: dict[str, Callable] = {"handnet": partial(ours, threshold=0), "MediaPipe": rival}
    found: dict[str, list[Detections]] = {name: [] for name in detectors}
    seconds: dict[str, list[float]] = {name: [] for name in detectors}
    for sample in test:
        for name, detect in detectors.items():
            started = time.perf_counter()
            found[name].append(detect(sample.path))
            seconds[name].append(time.perf_counter() - started)
    found["MediaPipe"] = grown(found["MediaPipe"], growth)
    print(f"MediaPipe's boxes are grown by {growth:.0%} a side, the best on validation images")
    for name, detections in found.items():
        scores = score_coco(test, detections).metrics
        official = official_ap(test, detections)
        print(
            f"{name}: {1000 * statistics.mean(seconds[name]):.1f} ms, AP50 {scores['AP50']:.2f}, "
            f"mAP {scores['mAP']:.2f}"
            + (f", official AP {official:.2f}" if dataset.name == "oxford" else "")
        )
    if given.clips:
        compare_on_video(ours, rival, given.clips)


if __name__ == "__main__":
    main()

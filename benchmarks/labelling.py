"""The F1 of `handnet label`'s sure boxes and of `detect`'s, against a dataset's own labels."""

import argparse
from pathlib import Path

import numpy as np

from handnet.config.settings import DataSettings
from handnet.data.ingest.convert import read_source
from handnet.evaluation.pr_curve import Case, PRCurve
from handnet.images import load_image
from handnet.inference.detector import HandDetector
from handnet.labelling.ensemble import SURE, Ensemble
from handnet.structures import Detections, Hand, Sample


def figures(samples: list[Sample], detections: list[Detections]) -> str:
    point = PRCurve.of(map(Case.of, samples, detections), len(samples)).last_point
    precision, recall = point["precision"], point["recall"]
    f1 = 2 * precision * recall / max(precision + recall, 1e-9)
    return f"precision {precision:.1f}, recall {recall:.1f}, F1 {f1:.1f}"


def sure_boxes(hands: tuple[Hand, ...]) -> Detections:
    """A hand whose box is ignored counts as missed."""
    boxes = np.reshape([hand.box for hand in hands if not hand.ignored], (-1, 4))
    return Detections(boxes, np.ones(len(boxes)))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labelling", description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--split", default="test")
    given = parser.parse_args()
    samples = read_source(given.source, "own", DataSettings()).splits[given.split]
    for model in given.models:
        ensemble = Ensemble(detector := HandDetector.load(model))
        labels = [ensemble.label([load_image(sample.path)])[0].hands for sample in samples]
        found = [detector(sample.path, 0) for sample in samples]
        for threshold in (detector.threshold, SURE * detector.threshold):
            shown: list[Detections] = [hands.above(threshold) for hands in found]
            print(f"{model}, detect from {threshold:.2f}:", figures(samples, shown))
        print(f"{model}, label:", figures(samples, [*map(sure_boxes, labels)]))


if __name__ == "__main__":
    main()

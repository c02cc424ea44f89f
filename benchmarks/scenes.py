"""AP50 on each kind of scene, and false alarms on photographs without people, beside MediaPipe."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.against_mediapipe import MediaPipe, best_growth, grown
from handnet import HandDetector
from handnet.data.mixture import read_phase_data
from handnet.evaluation.pr_curve import Case, PRCurve
from handnet.evaluation.sources import FALSE_ALARM_RATE, false_alarm_rate
from handnet.images import upright_size
from handnet.structures import Detections, Hand, Sample, by_source, has_hands
from handnet.utils.files import read_json
from handnet.visualization.contact_sheet import spread
from handnet.visualization.tables import text_table

PERSON, CC_BY = 1, 4  # COCO's ids. The presets train on the photographs with that licence.
TUNING_IMAGES = 100


class Scene(NamedTuple):
    samples: list[Sample]
    min_iou: float = 0.5


def read_ti1k(folder: Path) -> list[Sample]:
    """A row is a name, then a loose box in fractions of the image."""
    paths, samples = {path.name: path for path in folder.glob("t*/*.jpg")}, []
    for name, *box in map(str.split, (folder / "annotation/label.txt").read_text().splitlines()):
        size = upright_size(paths[name])
        hand = Hand(tuple(np.array(box[:4], float) * (size * 2)))
        samples.append(Sample(paths[name], name, *size, (hand,)))
    return samples


def read_coco_without_people(folder: Path) -> list[Sample]:
    samples = []
    for part in ("train2017", "val2017"):
        coco = read_json(folder / f"annotations/instances_{part}.json")
        people = {
            label["image_id"] for label in coco["annotations"] if label["category_id"] == PERSON
        }
        samples += [
            Sample(folder / part / i["file_name"], i["file_name"], i["width"], i["height"], ())
            for i in coco["images"]
            if i["id"] not in people and i["license"] != CC_BY
        ]
    return samples


def figure(scene: Scene, detect: Callable[[Path], Detections], threshold: float) -> float:
    samples, found = scene.samples, [detect(sample.path) for sample in scene.samples]
    if not has_hands(samples):
        return false_alarm_rate(samples, found, threshold)[FALSE_ALARM_RATE]
    return PRCurve.of(map(Case.of, samples, found), len(samples), scene.min_iou).average_precision


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scenes", description=__doc__)
    parser.add_argument("data", type=Path, help="a converted mixture, as work/finetune/dataset")
    parser.add_argument("models", nargs="*")
    parser.add_argument("--ti1k", type=Path, help="TI1K, which is scored at an IoU of 0.3")
    parser.add_argument("--coco", type=Path, help="COCO-MINI, for false alarms")
    parser.add_argument("--mediapipe", help="the python of an environment with mediapipe==0.10.21")
    parser.add_argument("--images", type=int, default=1000, help="for each scene, at most")
    given = parser.parse_args()
    splits = read_phase_data(given.data, ("val", "test")).splits
    parts = {
        name: [splits["test"][n] for n in own] for name, own in by_source(splits["test"]).items()
    }
    scenes = {name: Scene(samples) for name, samples in parts.items() if has_hands(samples)}
    if given.ti1k:
        scenes["ti1k (IoU 0.3)"] = Scene(read_ti1k(given.ti1k), 0.3)
    if given.coco:
        scenes["false alarms"] = Scene(read_coco_without_people(given.coco))
    scenes = {name: Scene(spread(s.samples, given.images), s.min_iou) for name, s in scenes.items()}

    rows = [["images", *(str(len(scene.samples)) for scene in scenes.values())]]

    def add_row(name: str, detect: Callable[[Path], Detections], threshold: float) -> None:
        rows.append([name, *(f"{figure(s, detect, threshold):.1f}" for s in scenes.values())])

    for model in given.models:
        detector = HandDetector.load(model)
        add_row(model, partial(detector, threshold=0), detector.threshold)
    if given.mediapipe:
        rival = MediaPipe(given.mediapipe, confidence=0.5)
        growth = best_growth(rival, spread(splits["val"], TUNING_IMAGES))
        add_row(
            f"MediaPipe, boxes grown by {growth:.0%}", lambda p: grown([rival(p)], growth)[0], 0
        )
    print(text_table(["", *scenes], rows, markdown=True))


if __name__ == "__main__":
    main()

"""Contact sheets: detections, the worst mistakes, and reconstructions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from handnet.evaluation.pr_curve import FALSE_ALARM, Case, assign
from handnet.images import load_image
from handnet.inference.detector import HandDetector
from handnet.inference.hands import Hands
from handnet.structures import Detections, Sample, box_areas
from handnet.visualization.contact_sheet import (
    DETECTED,
    Frame,
    draw_view,
    labelled_frames,
    save_sheet,
    spread,
    tile_width,
)

LEGEND = "green: labelled, pink: detected"
CONTEXT = 3  # a close-up's width, in box widths


class Mistake(NamedTuple):
    severity: float
    sample: Sample
    shown: Detections
    box: np.ndarray
    caption: str = ""  # in place of the image's name


def draw_detections(
    samples: list[Sample], detections: list[Detections], threshold: float, title: str, path: Path
) -> None:
    tiles = [
        (draw_view(sample, _frames(sample, found.above(threshold)), 4), sample.name)
        for sample, found in spread(list(zip(samples, detections, strict=True)), 16)
    ]
    save_sheet(tiles, f"{title}: detections from score {threshold:.2f} ({LEGEND})", 4, path)


def find_mistakes(
    samples: list[Sample], detections: list[Detections], threshold: float
) -> tuple[list[Mistake], list[Mistake]]:
    """Misses, largest first, and false alarms, most confident first, at IoU 0.5."""
    misses, alarms = [], []
    for sample, found in zip(samples, detections, strict=True):
        shown = found.above(threshold)
        boxes, scores, hands, ignored, _ = Case.of(sample, shown)
        taken = assign(boxes, hands, ignored)
        missed = np.delete(hands, taken[taken >= 0], axis=0)
        misses += [Mistake(float(box_areas(box)), sample, shown, box) for box in missed]
        wrong = np.flatnonzero(taken == FALSE_ALARM)
        alarms += [Mistake(scores[index], sample, shown, boxes[index]) for index in wrong]
    return sorted(misses, key=lambda m: -m.severity), sorted(alarms, key=lambda m: -m.severity)


def find_wrong_values(
    samples: list[Sample], detections: list[Detections], threshold: float, attribute: str
) -> list[Mistake]:
    """Hands that were found and given another value than their label, most confident first."""
    wrong = []
    for sample, found in zip(samples, detections, strict=True):
        shown, truth = found.above(threshold), sample.values_of(attribute)[~sample.is_ignored]
        boxes, _, hands, ignored, _ = Case.of(sample, shown)
        values, scores = shown.attributes[attribute]
        for index, hand in enumerate(assign(boxes, hands, ignored)):
            if hand >= 0 and truth[hand].casefold() not in ("", values[index].casefold()):
                caption = f"is {truth[hand]}, not {values[index]}"
                wrong.append(Mistake(scores[index], sample, shown, boxes[index], caption))
    return sorted(wrong, key=lambda mistake: -mistake.severity)


def draw_mistakes(mistakes: list[Mistake], title: str, path: Path) -> None:
    tiles = []
    for _, sample, shown, box, caption in mistakes[:24]:
        centre, reach = (box[:2] + box[2:]) / 2, max(16, *(box[2:] - box[:2])) * CONTEXT / 2
        reach = min(reach, max(sample.width, sample.height) / 2)
        view = np.concatenate([centre - reach, centre + reach]).round()
        tiles.append((draw_view(sample, _frames(sample, shown), 6, view), caption or sample.name))
    save_sheet(tiles, f"{title}, {len(tiles)} of {len(mistakes)}, centred ({LEGEND})", 6, path)


def draw_reconstructions(
    samples: list[Sample], detectors: dict[str, HandDetector], title: str, path: Path
) -> None:
    """Each true patch, and beside it how each of the named detectors redraws it."""
    tiles, width = [], tile_width(6)
    if all(detector.can_reconstruct for detector in detectors.values()):
        for sample in spread([sample for sample in samples if sample.hand_count], 36):
            largest = sample.boxes[[(box_areas(sample.boxes) * ~sample.is_ignored).argmax()]]
            image = load_image(sample.path)
            pairs = [detector.engine.reconstruct(image, largest) for detector in detectors.values()]
            patches = [pairs[0][0][0], *(fake[0] for _, fake in pairs)]
            strip, size = Image.fromarray(np.hstack(patches)), (width, width // len(patches))
            tiles.append((strip.resize(size, Image.Resampling.NEAREST), sample.name))
    note = ", then ".join(["true patch", *detectors]) if tiles else "this model has no decoder"
    save_sheet(tiles, f"{title}: {note}", 6, path)


def _frames(sample: Sample, found: Detections) -> list[Frame]:
    detected = [Frame(np.array(hand.box), DETECTED, hand.caption) for hand in Hands(**vars(found))]
    return labelled_frames(sample) + detected

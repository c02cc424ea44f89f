"""COCO's average precision over all hands, by pycocotools."""

import io
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any, NamedTuple

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from handnet.data.dataset import to_coco
from handnet.structures import Detections, Hand, Sample

CURVE_IOUS = (50, 75)  # in percent
# Of the F-score. It favours precision, since new scenes bring more false alarms than known ones.
BETA = 0.5
USUAL_CAP = 100  # on an image's detections


class CocoScores(NamedTuple):
    metrics: dict[str, float]  # in percent, without the sizes that no hand has
    curves: list[dict[str, float]]  # precision against recall, at each of CURVE_IOUS
    best_threshold: float  # by the F-score at IoU 0.5
    cap: int = USUAL_CAP


def score_coco(samples: list[Sample], detections: list[Detections]) -> CocoScores:
    """COCO's cap is lifted where an image has more hands, since no detector could then be right."""
    most = max(len(sample.hands) for sample in samples)
    cap = USUAL_CAP if most <= USUAL_CAP else max(most, *map(len, detections))
    with redirect_stdout(io.StringIO()):
        scorer = COCOeval(_index(to_coco(samples)), _index(_as_coco(samples, detections)), "bbox")
        scorer.params.maxDets = [cap]
        scorer.evaluate()
        scorer.accumulate()
    recalls, ious = scorer.params.recThrs, (100 * scorer.params.iouThrs).round().tolist()
    # Both are (IoU, recall, size). Its own `summarize` insists on the cap of 100.
    by_size, scores = (scorer.eval[key][:, :, 0, :, 0] for key in ("precision", "scores"))
    precisions, scores = by_size[..., 0], scores[..., 0]
    parts = {"mAP": precisions} | {f"AP{iou}": precisions[ious.index(iou)] for iou in CURVE_IOUS}
    sizes = list(enumerate(scorer.params.areaRngLbl))[1:]
    parts |= {f"AP_{size}": by_size[..., place] for place, size in sizes}
    metrics = {name: 100 * float(part.mean()) for name, part in parts.items() if part.min() >= 0}
    columns = {"recall": recalls} | {f"precision_at_{n}": parts[f"AP{n}"] for n in CURVE_IOUS}
    curves = [
        {name: round(float(column[row]), 4) for name, column in columns.items()}
        for row in range(len(recalls))
    ]
    f_score = precisions[0] * recalls / (BETA**2 * precisions[0] + recalls).clip(min=1e-9)
    threshold = float(scores[0, f_score.argmax()]) if f_score.max() > 0 else 0.5
    return CocoScores(metrics, curves, threshold, cap)


def _as_coco(samples: list[Sample], detections: list[Detections]) -> dict[str, Any]:
    """Built like the truth, because `loadRes` cannot take an empty list."""
    coco = to_coco(
        [
            replace(sample, hands=tuple(Hand(box) for box in found.boxes.tolist()))
            for sample, found in zip(samples, detections, strict=True)
        ]
    )
    scores = (score for found in detections for score in found.scores.tolist())
    for annotation, score in zip(coco["annotations"], scores, strict=True):
        annotation["score"] = score
    return coco


def _index(dataset: dict[str, Any]) -> COCO:
    coco = COCO()
    coco.dataset = dataset
    coco.createIndex()
    return coco

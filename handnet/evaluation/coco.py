"""COCO's average precision over all hands, by pycocotools."""

import io
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from handnet.data.converted import to_coco
from handnet.structures import Detections, Hand, Sample

METRICS = ("mAP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large")
CURVE_IOUS = (50, 75)  # in percent


class CocoScores(NamedTuple):
    metrics: dict[str, float]  # in percent, without the sizes that no hand has
    curves: list[dict[str, float]]  # precision against recall, at each of CURVE_IOUS
    best_threshold: float  # by F1 at IoU 0.5


def score_coco(samples: list[Sample], detections: list[Detections]) -> CocoScores:
    with redirect_stdout(io.StringIO()):
        scorer = COCOeval(_index(to_coco(samples)), _index(_as_coco(samples, detections)), "bbox")
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    metrics = {
        name: 100 * float(value)
        for name, value in zip(METRICS, scorer.stats, strict=False)
        if value >= 0
    }
    recalls = scorer.params.recThrs
    # Both are (IoU, recall), for all sizes and 100 detections per image.
    precisions, scores = (scorer.eval[key][:, :, 0, 0, -1] for key in ("precision", "scores"))
    columns = {"recall": recalls} | {
        f"precision_at_{iou}": precisions[np.isclose(scorer.params.iouThrs, iou / 100)][0]
        for iou in CURVE_IOUS
    }
    curves = [
        {name: round(float(column[row]), 4) for name, column in columns.items()}
        for row in range(len(recalls))
    ]
    f1 = 2 * precisions[0] * recalls / (precisions[0] + recalls).clip(min=1e-9)
    return CocoScores(metrics, curves, float(scores[0, f1.argmax()]) if f1.max() > 0 else 0.5)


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

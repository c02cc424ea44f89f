"""How well the proposals cover the hands, against their number."""

import numpy as np

from handnet.structures import Detections, Sample, box_ious

COUNTS = (1, 2, 5, 10, 20, 50, 100, 200, 300)


def proposal_curve(samples: list[Sample], proposals: list[Detections]) -> list[dict[str, float]]:
    """Recall at IoU 0.5 and mean average best overlap (MABO), in percent, at each of COUNTS."""
    pairs = zip(samples, proposals, strict=True)
    ious = [box_ious(sample.boxes[~sample.is_ignored], found.boxes) for sample, found in pairs]
    curve = []
    for count in COUNTS:
        best = np.concatenate([iou[:, :count].max(axis=1, initial=0) for iou in ious])
        recall, mabo = 100 * float((best >= 0.5).mean()), 100 * float(best.mean())
        curve.append({"proposals": count, "recall": recall, "MABO": mabo})
    return curve

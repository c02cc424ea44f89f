"""Fine-tuning without the earlier data: holding to the starting model's own outputs."""

import copy

import torch

from handnet.models.detector import Detector, Responses
from handnet.models.ops.losses import LossTerm, full_precision
from handnet.structures import Batch

WEIGHT = 1.0  # of the loss, where `retain` is a half


class Retention:
    def __init__(self, start: Detector, retain: float) -> None:
        self.start = copy.deepcopy(start).eval().requires_grad_(False)
        self.weight = WEIGHT * retain / (1 - retain)

    def __call__(self, batch: Batch, responses: Responses | None) -> LossTerm:
        """Each crop's squared differences, as fractions of the starting model's mean squares."""
        outputs, rois = responses or Responses([])
        gaps = []
        for own, earlier in zip(
            outputs, self.start.respond(batch.images, rois).outputs, strict=True
        ):
            own, earlier = full_precision(own).flatten(1), full_precision(earlier).flatten(1)
            gaps.append((own - earlier).square().mean(1) / earlier.square().mean(1).clamp(min=1e-6))
        each = torch.stack(gaps).sum(dim=0)
        return LossTerm(each.sum(), each.new_full((), len(each)))

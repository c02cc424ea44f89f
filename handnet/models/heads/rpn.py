"""The region proposal network (RPN)."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from handnet.config.settings import DetectionSettings, SamplingSettings
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.boxes import (
    ScoredBoxes,
    batched_gather,
    best_of,
    clip,
    decode,
    encode,
    overlaps,
)
from handnet.models.ops.losses import (
    LossTerm,
    binary_losses,
    box_losses,
    focal_losses,
    full_precision,
    summed,
)
from handnet.models.ops.matching import match, match_best_fitting, sample
from handnet.models.ops.nms import nms
from handnet.models.ops.randomness import Purpose, uniform
from handnet.structures import Batch

RARE = -4.6  # the logit of 1%


class AnchorPredictions(NamedTuple):
    anchors: Tensor  # (A, 4)
    logits: Tensor  # (B, A)
    offsets: Tensor  # (B, A, 4)

    @classmethod
    def from_maps(cls, anchors: Anchors, maps: list[Tensor]) -> Self:
        """From a `RPNHead`'s output on each of the anchors' levels."""
        rows = torch.cat([m.permute(0, 2, 3, 1).reshape(len(m), -1, 5) for m in maps], dim=1)
        rows = full_precision(rows)
        return cls(anchors(maps), rows[..., 0], rows[..., 1:])

    @torch.no_grad()
    def best(self, size: Tensor | int, count: int) -> ScoredBoxes:
        """The best `count` boxes, in images of a size as `clip` takes it."""
        logits, best = best_of(self.logits, count)
        boxes = clip(decode(batched_gather(self.offsets, best), self.anchors[best]), size)
        return ScoredBoxes(boxes, logits, torch.ones_like(best, dtype=torch.bool))

    def propose(self, size: Tensor | int, settings: DetectionSettings, count: int) -> ScoredBoxes:
        """The best `count` distinct boxes."""
        return nms(self.best(size, max(settings.candidates, count)), settings.proposal_nms, count)

    def losses(
        self, batch: Batch, settings: SamplingSettings, beta: float
    ) -> tuple[LossTerm, LossTerm]:
        """Of the scores and the boxes."""
        anchors = self.anchors.expand(len(self.logits), -1, -1)
        chosen, (hand, positive, negative) = sample(
            match(anchors, batch, settings.anchor_iou, keep_best=True),
            count=settings.anchors,
            max_positive=max(1, settings.anchors // 2),
            priorities=uniform(batch.seeds, Purpose.ANCHORS, len(self.anchors)),
        )
        targets = encode(batched_gather(batch.boxes, hand), self.anchors[chosen])
        logits, offsets = batched_gather(self.logits, chosen), batched_gather(self.offsets, chosen)
        return (
            summed(binary_losses(logits, positive), positive | negative),
            summed(box_losses(offsets, targets, positive, beta), positive),
        )

    def overlap_losses(self, batch: Batch) -> tuple[LossTerm, LossTerm]:
        """Of the scores and the boxes. A score learns its box's IoU, or 0 if it has no hand."""
        anchors = self.anchors.expand(len(self.logits), -1, -1)
        boxes = decode(self.offsets, anchors)
        hand, positive, negative = match_best_fitting(anchors, boxes.detach(), batch)
        iou, generalised = overlaps(boxes, batched_gather(batch.boxes, hand))
        misplacement = summed(1 - generalised, positive)
        doubt = summed(focal_losses(self.logits, iou.detach() * positive), positive | negative)
        return LossTerm(doubt.total, misplacement.items), misplacement


class RPNHead(nn.Module):
    """Scores and moves every anchor of a level: a logit and four offsets each."""

    def __init__(self, width: int, channels: int, anchors: Anchors) -> None:
        super().__init__()
        self.hidden = nn.Conv2d(width, channels, 3, padding=1)
        self.output = nn.Conv2d(channels, anchors.per_cell * 5, 1)
        for layer in (self.hidden, self.output):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def expect_background(self) -> None:
        """For a loss over all anchors, whose first steps the background would swamp."""
        nn.init.constant_(self.output.bias[::5], RARE)  # type: ignore[index]

    def predict(self, level: Tensor) -> Tensor:
        return self.output(self.hidden(level).relu())


class RPN(RPNHead):
    """One head, shared by all levels of an FPN."""

    def __init__(self, channels: int, anchors: Anchors, learns_overlap: bool) -> None:
        super().__init__(channels, channels, anchors)
        self.anchors = anchors
        if learns_overlap:
            self.expect_background()

    def forward(self, levels: list[Tensor]) -> AnchorPredictions:
        return AnchorPredictions.from_maps(self.anchors, [self.predict(level) for level in levels])

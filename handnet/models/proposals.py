"""The region proposal network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from handnet.config import DetectionSettings, SamplingSettings
from handnet.models.anchors import Anchors
from handnet.models.boxes import ScoredBoxes, decode, encode, suppress, take
from handnet.models.losses import Term, binary_loss, box_loss, full_precision
from handnet.models.matching import match, sample
from handnet.models.randomness import Purpose, draw
from handnet.structures import Batch


class AnchorPredictions(NamedTuple):
    anchors: Tensor  # (A, 4)
    logits: Tensor  # (B, A)
    offsets: Tensor  # (B, A, 4)

    @torch.no_grad()
    def propose(
        self, size: tuple[int, int], settings: DetectionSettings, count: int
    ) -> ScoredBoxes:
        """The best `count` distinct boxes in images of this height and width."""
        logits, best = self.logits.topk(min(max(settings.candidates, count), len(self.anchors)))
        boxes = clip_boxes_to_image(decode(take(self.offsets, best), self.anchors[best]), size)
        candidates = ScoredBoxes(boxes, logits, torch.ones_like(best, dtype=torch.bool))
        return suppress(candidates, settings.proposal_nms, count)

    def losses(self, batch: Batch, settings: SamplingSettings, beta: float) -> dict[str, Term]:
        anchors = self.anchors.expand(len(self.logits), -1, -1)
        chosen, (truth, positive, negative) = sample(
            match(anchors, batch, settings.anchor_iou, keep_best=True),
            count=settings.anchors,
            max_positive=max(1, settings.anchors // 2),
            lots=draw(torch.rand, batch, Purpose.ANCHORS, len(self.anchors)),
        )
        used = positive | negative
        targets = encode(truth[positive], self.anchors[chosen][positive])
        return {
            "rpn_objectness": binary_loss(take(self.logits, chosen)[used], positive[used]),
            "rpn_box": box_loss(take(self.offsets, chosen)[positive], targets, beta),
        }


class ProposalNetwork(nn.Module):
    """One small head, shared by all levels, that scores and moves every anchor."""

    def __init__(self, channels: int, anchors: Anchors) -> None:
        super().__init__()
        self.anchors = anchors
        self.hidden = nn.Conv2d(channels, channels, 3, padding=1)
        self.output = nn.Conv2d(channels, anchors.per_cell * 5, 1)
        for layer in (self.hidden, self.output):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def forward(self, levels: list[Tensor]) -> AnchorPredictions:
        maps = (self.output(self.hidden(level).relu()) for level in levels)
        rows = torch.cat([m.permute(0, 2, 3, 1).reshape(len(m), -1, 5) for m in maps], dim=1)
        rows = full_precision(rows)
        return AnchorPredictions(self.anchors(levels), rows[..., 0], rows[..., 1:])

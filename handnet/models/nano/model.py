"""A one-stage detector: each cell gives one box, and a score that estimates that box's IoU."""

import torch
from torch import Tensor, nn

from handnet.config.settings import Recipe
from handnet.models.detector import Detector, Predictions, Responses, TrainingOutput
from handnet.models.heads.attributes import AttributeHeads
from handnet.models.heads.rpn import RARE, AnchorPredictions
from handnet.models.model_config import ModelConfig
from handnet.models.nano.neck import STRIDES, LightNeck
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.boxes import ScoredBoxes, batched_gather
from handnet.models.ops.matching import match
from handnet.models.ops.nms import final_hands, voted_on
from handnet.structures import Batch

GRID = 3  # points each way, at which a box's features are read for its attributes
REACH = 0.4  # of the box's sides, from its centre to the outer points


class Nano(Detector):
    LOSSES = ("box", "classification", "attributes", "orientation")
    IDLE_SETTINGS = (
        *("optimizer.discriminator_rate", "loss.reconstruct", "loss.smooth_l1_beta"),
        *("sampling.anchors", "sampling.anchor_iou", "sampling.proposals"),
        *("sampling.positive_share", "sampling.patches"),
        *("detection.proposals", "detection.proposal_nms"),
    )

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.backbone = neck = LightNeck(config.model)
        self.anchors = Anchors(STRIDES, self.detection.anchor_sizes)
        self.outputs = nn.ModuleList(map(_output_layer, neck.channels))
        inputs, hidden = GRID**2 * sum(neck.channels), config.model.head_width
        self.attribute_heads = AttributeHeads(
            config,
            lambda count: nn.Sequential(
                nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, count)
            ),
        )

    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        levels, predictions = self._predict(batch.images)
        scores, misplacement = predictions.overlap_losses(batch)
        terms = {"classification": scores, "box": misplacement}
        best = predictions.best(batch.images.shape[2], recipe.sampling.regions).boxes
        boxes = torch.cat([best, batch.boxes.to(best.dtype)], dim=1)
        matches = match(boxes, batch, recipe.sampling.region_iou)
        terms |= self.attribute_heads.losses(self.classify(levels, boxes), batch, matches)
        return TrainingOutput(terms, None, Responses([*levels, predictions.logits]))

    def detect(self, images: Tensor, size: Tensor, proposal_count: int = 0) -> Predictions:
        levels, predictions = self._predict(images)
        candidates = predictions.best(size, self.detection.candidates)
        hands = self._described(levels, final_hands(candidates, self.detection))
        if not proposal_count:
            return hands
        return hands._replace(proposals=predictions.propose(size, self.detection, proposal_count))

    def detect_without_nms(self, images: Tensor, size: Tensor) -> Predictions:
        levels, predictions = self._predict(images)
        candidates = predictions.best(size, self.detection.candidates)
        return self._described(levels, voted_on(candidates, candidates, self.detection.voting))

    def respond(self, images: Tensor, rois: Tensor | None) -> Responses:
        levels, predictions = self._predict(images)
        return Responses([*levels, predictions.logits])

    def _predict(self, images: Tensor) -> tuple[list[Tensor], AnchorPredictions]:
        levels = self.backbone(self.to_unit_range(images))
        maps = [output(level) for output, level in zip(self.outputs, levels, strict=True)]
        return levels, AnchorPredictions.from_maps(self.anchors, maps)

    def _described(self, levels: list[Tensor], hands: ScoredBoxes) -> Predictions:
        return Predictions(hands, *self.attribute_heads.decode(self.classify(levels, hands.boxes)))

    def classify(self, levels: list[Tensor], boxes: Tensor) -> dict[str, Tensor]:
        if not self.attribute_heads:
            return {}
        low, high = boxes[..., :2, None], boxes[..., 2:, None]
        steps = 0.5 + REACH * torch.linspace(-1, 1, GRID, device=boxes.device)
        points = low + steps * (high - low)
        features = [_cells(level, points / s) for level, s in zip(levels, STRIDES, strict=True)]
        return self.attribute_heads(torch.cat(features, dim=2))


def _cells(level: Tensor, points: Tensor) -> Tensor:
    """From (B, N, 2, GRID) x and y, in cells, to the (B, N, GRID² × C) features under them."""
    x, y = points.long().clamp(min=0).unbind(dim=2)  # a diverged model's are NaN
    height, width = level.shape[2:]
    places = y.clamp(max=height - 1)[..., None] * width + x.clamp(max=width - 1)[..., None, :]
    rows = batched_gather(level.permute(0, 2, 3, 1).flatten(1, 2), places.flatten(1))
    return rows.reshape(*points.shape[:2], -1)


def _output_layer(channels: int) -> nn.Module:
    """A logit and four offsets."""
    layer = nn.Conv2d(channels, 5, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([RARE, 0, 0, 0, 0]))
    return layer


DETECTOR = Nano

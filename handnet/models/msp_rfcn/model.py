"""MSP-RFCN: an R-FCN whose proposals and votes are summed over three levels."""

import torch
from torch import Tensor, nn

from handnet.config.settings import Recipe
from handnet.models.detector import Responses, TrainingOutput
from handnet.models.heads.attributes import AttributeHeads
from handnet.models.model_config import ModelConfig
from handnet.models.msp_rfcn.backbone import FineBackbone
from handnet.models.msp_rfcn.ps_roi_head import PSRoIHead
from handnet.models.msp_rfcn.rpn import DenseRPN
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.boxes import batched_gather
from handnet.models.ops.losses import summed
from handnet.models.two_stage import TwoStageDetector
from handnet.structures import Batch


class MspRFCN(TwoStageDetector):
    LOSSES = ("box", "classification", "attributes", "orientation")
    IDLE_SETTINGS = (
        *("optimizer.discriminator_rate", "loss.reconstruct"),
        *("sampling.positive_share", "sampling.patches"),
    )

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        settings = config.model
        self.backbone = FineBackbone(settings)
        strides, widths = self.backbone.strides, self.backbone.widths
        anchors = Anchors.of(settings, strides[:1], self.detection.anchor_sizes)
        self.rpn = DenseRPN(widths, settings.channels, anchors, self.learns_overlap)
        self.reductions = nn.ModuleList(nn.Conv2d(w, settings.head_width, 1) for w in widths)
        self.score_head = PSRoIHead(settings, strides, 2)  # background and hand
        self.box_head = PSRoIHead(settings, strides, 4)
        self.attribute_heads = AttributeHeads(
            config, lambda count: PSRoIHead(settings, strides, count)
        )

    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        levels = self.backbone(self.to_unit_range(batch.images))
        predictions = self.rpn(levels)
        terms, boxes, matches = self.learn_proposals(predictions, batch, recipe)
        features = self.roi_features(levels)

        positive, used = matches.positive, matches.positive | matches.negative
        logits, offsets = self.predict_rois(features, boxes)
        truth = batched_gather(batch.boxes, matches.hand)
        score_losses, offset_losses = self.roi_losses(
            (logits, offsets), boxes, truth, positive, recipe.loss
        )
        hard = hardest(score_losses + offset_losses, used, recipe.sampling.regions)
        terms["classification"] = summed(score_losses, hard)
        terms["box"] = summed(offset_losses, hard & positive)
        terms |= self.learn_attributes(features, batch, boxes, matches)
        return TrainingOutput(terms, None, Responses([*levels, predictions.logits, logits], boxes))

    def roi_features(self, levels: list[Tensor]) -> list[Tensor]:
        return [layer(level).relu() for layer, level in zip(self.reductions, levels, strict=True)]

    def predict_rois(self, features: list[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        background, hand = self.score_head(features, boxes).unbind(dim=-1)
        # The sigmoid of their difference is their softmax.
        return hand - background, self.box_head(features, boxes)

    def classify(self, features: list[Tensor], boxes: Tensor) -> dict[str, Tensor]:
        return self.attribute_heads(features, boxes)


def hardest(losses: Tensor, usable: Tensor, count: int) -> Tensor:
    """Online mining of hard examples: a mask of each crop's `count` RoIs of highest loss."""
    worst = losses.detach().where(usable, -1).topk(min(count, losses.shape[1])).indices
    return torch.zeros_like(usable).scatter(1, worst, True) & usable


DETECTOR = MspRFCN

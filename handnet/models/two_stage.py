"""A detector whose RPN proposes RoIs, which a second stage scores and refines."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from handnet.config.settings import LossSettings, Recipe
from handnet.models.detector import Detector, Predictions, Responses
from handnet.models.heads.roi_head import refine, refinement
from handnet.models.heads.rpn import AnchorPredictions
from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import ScoredBoxes, clip, overlaps
from handnet.models.ops.losses import LossTerm, binary_losses, box_losses
from handnet.models.ops.matching import Matches, match
from handnet.models.ops.nms import final_hands
from handnet.structures import Batch


class TwoStageDetector(Detector):
    rpn: nn.Module  # from levels to `AnchorPredictions`

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        # Then both stages' scores estimate their box's IoU with a hand.
        self.learns_overlap = config.model.scores == "overlap"

    def roi_features(self, levels: list[Tensor]) -> list[Tensor]:
        """What the second stage reads, computed once for all RoIs."""
        return levels

    @abstractmethod
    def predict_rois(self, features: list[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Each RoI's logit of being a hand, and the offsets that `refine` it."""

    @abstractmethod
    def classify(self, features: list[Tensor], boxes: Tensor) -> dict[str, Tensor]:
        """For each attribute, each RoI's logit of every value."""

    def loss_weights(self, loss: LossSettings) -> dict[str, float]:
        return {"rpn_objectness": 1.0, "rpn_box": 1.0} | super().loss_weights(loss)

    def detect(self, images: Tensor, size: Tensor, proposal_count: int = 0) -> Predictions:
        settings = self.detection
        levels = self.backbone(self.to_unit_range(images))
        predictions = self.rpn(levels)
        boxes, first_logits, valid = predictions.propose(size, settings, settings.proposals)
        proposals = predictions.propose(size, settings, proposal_count) if proposal_count else None
        features = self.roi_features(levels)
        logits, offsets = self.predict_rois(features, boxes)
        if self.learns_overlap:
            logits = (first_logits + logits) / 2
        candidates = ScoredBoxes(clip(refine(boxes, offsets), size), logits, valid)
        hands = final_hands(candidates, settings)
        described = self.attribute_heads.decode(self.classify(features, hands.boxes))
        return Predictions(hands, *described, proposals)

    def respond(self, images: Tensor, rois: Tensor | None) -> Responses:
        assert rois is not None
        levels = self.backbone(self.to_unit_range(images))
        logits, _ = self.predict_rois(self.roi_features(levels), rois)
        return Responses([*levels, self.rpn(levels).logits, logits], rois)

    def learn_proposals(
        self, predictions: AnchorPredictions, batch: Batch, recipe: Recipe
    ) -> tuple[dict[str, LossTerm], Tensor, Matches]:
        """The first stage's losses, and the (B, N, 4) RoIs that it offers the second."""
        sampling = recipe.sampling
        if self.learns_overlap:
            objectness, box = predictions.overlap_losses(batch)
        else:
            objectness, box = predictions.losses(batch, sampling, recipe.loss.smooth_l1_beta)
        proposals = predictions.propose(batch.images.shape[2], self.detection, sampling.proposals)
        # The true boxes take part, so that the heads have positives before the proposals are good.
        boxes = torch.cat([proposals.boxes, batch.boxes.to(proposals.boxes.dtype)], dim=1)
        valid = torch.cat([proposals.valid, batch.is_hand], dim=1)
        hand, positive, negative = match(boxes, batch, sampling.region_iou)
        terms = {"rpn_objectness": objectness, "rpn_box": box}
        return terms, boxes, Matches(hand, positive & valid, negative & valid)

    def roi_losses(
        self,
        predicted: tuple[Tensor, Tensor],
        boxes: Tensor,
        truth: Tensor,
        positive: Tensor,
        loss: LossSettings,
    ) -> tuple[Tensor, Tensor]:
        """Of each RoI's score and box, from what `predict_rois` gave."""
        logits, offsets = predicted
        if self.learns_overlap:
            iou, generalised = overlaps(refine(boxes, offsets), truth)
            return binary_losses(logits, iou.detach() * positive), (1 - generalised) * positive
        misplacement = box_losses(offsets, refinement(boxes, truth), positive, loss.smooth_l1_beta)
        return binary_losses(logits, positive), misplacement

    def learn_attributes(
        self, features: list[Tensor], batch: Batch, boxes: Tensor, matches: Matches
    ) -> dict[str, LossTerm]:
        return self.attribute_heads.losses(self.classify(features, boxes), batch, matches)

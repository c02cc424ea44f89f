"""Faster R-CNN that also reconstructs the hands that it finds."""

import torch
from torch import Tensor

from handnet.config import Recipe
from handnet.models.anchors import Anchors
from handnet.models.attributes import AttributeHeads
from handnet.models.boxes import overlaps, take
from handnet.models.decoder import Decoder, Patches, cut_patches
from handnet.models.losses import binary_losses, box_losses, summed
from handnet.models.matching import Matches, sample
from handnet.models.model_config import ModelConfig
from handnet.models.pooling import RegionPool
from handnet.models.proposals import ProposalNetwork
from handnet.models.pyramid import PyramidBackbone
from handnet.models.randomness import Purpose, draw
from handnet.models.regions import BoxHead, attribute_head, refine, refinement
from handnet.models.two_stage import TrainingOutput, TwoStageDetector
from handnet.structures import Batch


class ReconRCNN(TwoStageDetector):
    LOSSES = ("box", "classification", "attributes", "reconstruction", "adversarial", "kl")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        settings, self.detection = config.model, config.detection
        self.backbone = PyramidBackbone(settings)
        anchors = Anchors(settings, self.backbone.strides, self.detection.anchor_sizes)
        self.learns_overlap = settings.scores == "overlap"
        self.rpn = ProposalNetwork(settings.channels, anchors, self.learns_overlap)
        self.pool = RegionPool(settings, anchors)
        self.box_head = BoxHead(settings)
        self.decoder = Decoder(settings) if config.decoder else None
        self.attribute_heads = AttributeHeads(
            config.attributes, lambda count: attribute_head(settings, count)
        )

    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        """Every loss term but the adversarial one, which needs the discriminator's step first."""
        images = self.to_unit_range(batch.images)
        levels = self.backbone(images)
        terms, boxes, matches = self.learn_proposals(levels, batch, recipe)

        most = max(1, round(recipe.sampling.regions * recipe.sampling.positive_share))
        lots = draw(torch.rand, batch, Purpose.REGIONS, boxes.shape[1])
        chosen, matches = sample(matches, recipe.sampling.regions, most, lots)
        boxes, truth = take(boxes, chosen), take(batch.boxes, matches.hand)
        pooled = self.pool(levels, boxes)
        logits, offsets = self.box_head(pooled, len(boxes))
        positive, beta = matches.positive, recipe.loss.smooth_l1_beta
        if self.learns_overlap:
            iou, generalised = overlaps(refine(boxes, offsets), truth)
            wanted, misplacement = iou.detach() * positive, 1 - generalised
        else:
            wanted = positive
            misplacement = box_losses(offsets, refinement(boxes, truth), positive, beta)
        terms["classification"] = summed(binary_losses(logits, wanted), positive | matches.negative)
        terms["box"] = summed(misplacement, positive)

        # Positives come first, so `most` places hold them all.
        first = Matches(*(part[:, :most] for part in matches))
        terms |= self.learn_attributes(levels, batch, boxes[:, :most], first)
        if self.decoder is None:
            return TrainingOutput(terms)

        count = min(most, recipe.sampling.patches or most)
        redrawn = _best_fitting(boxes[:, :most], truth[:, :most], first.positive, count)
        pooled = take(pooled.unflatten(0, positive.shape), redrawn).flatten(0, 1)
        noise = draw(torch.randn, batch, Purpose.LATENT, count, *self.decoder.code_shape)
        fake, divergence = self.decoder(pooled, noise[:, : boxes.shape[1]].flatten(0, 1))
        real, is_hand = cut_patches(images, take(truth, redrawn)), take(positive, redrawn).flatten()
        terms["reconstruction"] = summed((fake - real).square().mean(dim=(1, 2, 3)), is_hand)
        terms["kl"] = summed(divergence, is_hand)
        return TrainingOutput(terms, Patches(real, fake, is_hand))

    def judge(self, features: list[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        return self.box_head(self.pool(features, boxes), len(boxes))

    def classify(self, features: list[Tensor], boxes: Tensor) -> dict[str, Tensor]:
        if not self.attribute_heads:
            return {}
        logits = self.attribute_heads(self.pool.with_surroundings(features, boxes))
        return {name: rows.unflatten(0, boxes.shape[:2]) for name, rows in logits.items()}

    def reconstruct(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        if self.decoder is None:
            return super().reconstruct(images, boxes)
        images = self.to_unit_range(images)
        patches, _ = self.decoder(self.pool(self.backbone(images), boxes))
        return cut_patches(images, boxes), patches


def _best_fitting(boxes: Tensor, truth: Tensor, positive: Tensor, count: int) -> Tensor:
    """Their places, in order. Regions that are off their true boxes teach the decoder to blur."""
    fit = overlaps(boxes, truth)[0].where(positive, -1)
    return fit.argsort(dim=1, descending=True, stable=True)[:, :count].sort().values

"""Faster R-CNN that also reconstructs the hands that it finds."""

import torch
from torch import Tensor

from handnet.config import Recipe
from handnet.models.anchors import Anchors
from handnet.models.attributes import AttributeHeads
from handnet.models.backbone import PyramidBackbone
from handnet.models.boxes import take
from handnet.models.decoder import Decoder, cut_patches
from handnet.models.losses import binary_losses, box_losses, summed
from handnet.models.matching import sample
from handnet.models.model_config import ModelConfig
from handnet.models.proposals import ProposalNetwork
from handnet.models.randomness import Purpose, draw
from handnet.models.regions import (
    BoxHead,
    RegionPool,
    attribute_head,
    refinement,
    select_regions,
)
from handnet.models.two_stage import TrainingOutput, TwoStageDetector
from handnet.structures import Batch


class ReconRCNN(TwoStageDetector):
    LOSSES = ("box", "classification", "attributes", "reconstruction", "adversarial", "kl")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        settings, self.detection = config.model, config.detection
        self.backbone = PyramidBackbone(settings)
        anchors = Anchors(settings, self.backbone.strides, self.detection.anchor_sizes)
        self.rpn = ProposalNetwork(settings.channels, anchors)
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
        positive, used = matches.positive, matches.positive | matches.negative
        is_hand = positive[used]
        pooled = self.pool(levels, select_regions(boxes, used))
        logits, offsets = self.box_head(pooled)
        targets = refinement(boxes[positive], truth[positive])
        terms["classification"] = summed(binary_losses(logits, is_hand))
        terms["box"] = summed(box_losses(offsets[is_hand], targets, recipe.loss.smooth_l1_beta))
        terms |= self.learn_attributes(levels, batch, boxes, matches)
        if self.decoder is None:
            return TrainingOutput(terms)

        # Positives come first, so `most` places hold them all.
        noise = draw(torch.randn, batch, Purpose.LATENT, most, *self.decoder.code_shape)
        images_of, places = positive.nonzero(as_tuple=True)
        fake, divergence = self.decoder(pooled[is_hand], noise[images_of, places])
        real = cut_patches(images, select_regions(truth, positive))
        terms["reconstruction"] = summed((fake - real).square().mean(dim=(1, 2, 3)))
        terms["kl"] = summed(divergence)
        return TrainingOutput(terms, (real, fake))

    def judge(self, features: list[Tensor], regions: Tensor) -> tuple[Tensor, Tensor]:
        return self.box_head(self.pool(features, regions))

    def classify(self, features: list[Tensor], regions: Tensor) -> dict[str, Tensor]:
        if not self.attribute_heads:
            return {}
        return self.attribute_heads(self.pool.with_surroundings(features, regions))

    def reconstruct(self, images: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        if self.decoder is None:
            return super().reconstruct(images, regions)
        images = self.to_unit_range(images)
        patches, _ = self.decoder(self.pool(self.backbone(images), regions))
        return cut_patches(images, regions), patches

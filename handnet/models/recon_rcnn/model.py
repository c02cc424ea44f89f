"""Faster R-CNN that also reconstructs the hands that it finds."""

from torch import Tensor

from handnet.config.settings import Recipe
from handnet.models.detector import Responses, TrainingOutput
from handnet.models.heads.attributes import AttributeHeads
from handnet.models.heads.roi_head import BoxHead, attribute_head
from handnet.models.heads.rpn import RPN
from handnet.models.model_config import ModelConfig
from handnet.models.necks.fpn import FPN
from handnet.models.ops.anchors import Anchors
from handnet.models.ops.boxes import batched_gather, overlaps
from handnet.models.ops.losses import summed
from handnet.models.ops.matching import Matches, sample
from handnet.models.ops.randomness import Purpose, normal, uniform
from handnet.models.ops.roi_align import RoIAlign
from handnet.models.recon_rcnn.vae import VAE, Patches, cut_features, cut_patches
from handnet.models.two_stage import TwoStageDetector
from handnet.structures import Batch


class ReconRCNN(TwoStageDetector):
    LOSSES = (
        "box",
        "classification",
        "attributes",
        "orientation",
        "reconstruction",
        "adversarial",
        "kl",
    )

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        settings = config.model
        self.backbone = FPN(settings)
        anchors = Anchors.of(settings, self.backbone.strides, self.detection.anchor_sizes)
        self.rpn = RPN(settings.channels, anchors, self.learns_overlap)
        self.pool = RoIAlign(settings, anchors)
        self.box_head = BoxHead(settings)
        self.decoder = VAE(config) if config.decoder else None
        self.attribute_heads = AttributeHeads(config, lambda count: attribute_head(settings, count))

    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        """Every loss term but the adversarial one, which needs the discriminator's step first."""
        images = self.to_unit_range(batch.images)
        levels = self.backbone(images)
        predictions = self.rpn(levels)
        terms, boxes, matches = self.learn_proposals(predictions, batch, recipe)

        most = max(1, round(recipe.sampling.regions * recipe.sampling.positive_share))
        priorities = uniform(batch.seeds, Purpose.REGIONS, boxes.shape[1])
        chosen, matches = sample(matches, recipe.sampling.regions, most, priorities)
        boxes, truth = batched_gather(boxes, chosen), batched_gather(batch.boxes, matches.hand)
        pooled = self.pool(levels, boxes)
        logits, offsets = self.box_head(pooled, len(boxes))
        positive = matches.positive
        doubt, misplacement = self.roi_losses(
            (logits, offsets), boxes, truth, positive, recipe.loss
        )
        terms["classification"] = summed(doubt, positive | matches.negative)
        terms["box"] = summed(misplacement, positive)

        # Positives come first, so `most` places hold them all.
        first = Matches(*(part[:, :most] for part in matches))
        terms |= self.learn_attributes(levels, batch, boxes[:, :most], first)
        responses = Responses([*levels, predictions.logits, logits], boxes)
        if self.decoder is None:
            return TrainingOutput(terms, None, responses)

        count = min(most, recipe.sampling.patches or most)
        redrawn = _best_fitting(boxes[:, :most], truth[:, :most], first.positive, count)
        pooled = batched_gather(pooled.unflatten(0, positive.shape), redrawn).flatten(0, 1)
        noise = normal(batch.seeds, Purpose.LATENT, count, *self.decoder.code_shape)
        fake, divergence = self.decoder(pooled, noise[:, : boxes.shape[1]].flatten(0, 1))
        if batch.features is None:
            real = cut_patches(images, batched_gather(truth, redrawn))
        else:  # the teacher's view of the very RoI, since features can be matched cell by cell
            stride = images.shape[3] / batch.features.shape[3]
            real = cut_features(batch.features, batched_gather(boxes, redrawn), stride)
        is_hand = batched_gather(positive, redrawn).flatten()
        terms["reconstruction"] = summed((fake - real).square().mean(dim=(1, 2, 3)), is_hand)
        terms["kl"] = summed(divergence, is_hand)
        return TrainingOutput(terms, Patches(real, fake, is_hand), responses)

    def predict_rois(self, features: list[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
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
    """Their places, in order. RoIs that are off their true boxes teach the decoder to blur."""
    fit = overlaps(boxes, truth)[0].where(positive, -1)
    return fit.argsort(dim=1, descending=True, stable=True)[:, :count].sort().values


DETECTOR = ReconRCNN

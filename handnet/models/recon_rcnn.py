"""Faster R-CNN that also reconstructs the hands that it finds."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from handnet.config import DetectionSettings, LossSettings, ModelSettings, Recipe, SamplingSettings
from handnet.models.anchors import Anchors
from handnet.models.backbone import Backbone
from handnet.models.boxes import ScoredBoxes, decode, encode, suppress, take
from handnet.models.decoder import Decoder, cut_patches
from handnet.models.losses import Term, binary_loss, box_loss, summed
from handnet.models.matching import Matches, match, sample
from handnet.models.proposals import ProposalNetwork
from handnet.models.randomness import Purpose, draw
from handnet.models.regions import OFFSET_SCALE, BoxHead, RegionPool, select_regions
from handnet.structures import Batch


class TrainingOutput(NamedTuple):
    terms: dict[str, Term]
    patches: tuple[Tensor, Tensor] | None  # true and reconstructed


class ReconRCNN(nn.Module):
    def __init__(
        self, settings: ModelSettings, detection: DetectionSettings, with_decoder: bool
    ) -> None:
        super().__init__()
        self.detection = detection
        self.backbone = Backbone(settings)
        anchors = Anchors(settings, self.backbone.strides, detection.anchor_sizes)
        self.rpn = ProposalNetwork(settings.channels, anchors)
        self.pool = RegionPool(settings, anchors)
        self.box_head = BoxHead(settings)
        self.decoder = Decoder(settings) if with_decoder else None

    @staticmethod
    def loss_weights(loss: LossSettings) -> dict[str, float]:
        return {
            "rpn_objectness": 1.0,
            "rpn_box": 1.0,
            "box": loss.box,
            "classification": loss.classification,
            "reconstruction": loss.reconstruction,
            "adversarial": loss.adversarial,
            "kl": loss.kl,
        }

    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        """Every loss term but the adversarial one, which needs the discriminator's step first."""
        beta, sampling = recipe.loss.smooth_l1_beta, recipe.sampling
        images = self._to_unit_range(batch.images)
        levels = self.backbone(images)
        predictions = self.rpn(levels)
        terms = predictions.losses(batch, sampling, beta)

        proposals = predictions.propose(images.shape[2:], self.detection, sampling.proposals)
        boxes, (truth, positive, negative) = _sample_regions(proposals, batch, sampling)
        used = positive | negative
        is_hand = positive[used]
        pooled = self.pool(levels, select_regions(boxes, used))
        logits, offsets = self.box_head(pooled)
        targets = encode(truth[positive], boxes[positive]) * boxes.new_tensor(OFFSET_SCALE)
        terms["classification"] = binary_loss(logits, is_hand)
        terms["box"] = box_loss(offsets[is_hand], targets, beta)
        if self.decoder is None:
            return TrainingOutput(terms, None)

        most = _max_positive(sampling)  # positives come first, so these places hold them all
        noise = draw(torch.randn, batch, Purpose.LATENT, most, *self.decoder.code_shape)
        images_of, places = positive.nonzero(as_tuple=True)
        fake, divergence = self.decoder(pooled[is_hand], noise[images_of, places])
        real = cut_patches(images, select_regions(truth, positive))
        terms["reconstruction"] = summed((fake - real).square().mean(dim=(1, 2, 3)))
        terms["kl"] = summed(divergence)
        return TrainingOutput(terms, (real, fake))

    def detect(
        self, images: Tensor, size: tuple[int, int], proposal_count: int = 0
    ) -> tuple[ScoredBoxes, ScoredBoxes]:
        """Hands and proposals in uint8 images that are `size` high and wide before padding.

        `proposal_count` asks for more proposals to be returned; it does not change the hands.
        """
        settings = self.detection
        levels = self.backbone(self._to_unit_range(images))
        predictions = self.rpn(levels)
        proposals = predictions.propose(size, settings, max(settings.proposals, proposal_count))
        boxes, _, valid = (part[:, : settings.proposals] for part in proposals)
        logits, offsets = self.box_head(self.pool(levels, select_regions(boxes, valid)))
        refined, scores = torch.zeros_like(boxes), torch.zeros_like(boxes[..., 0])
        refined[valid] = decode(offsets / offsets.new_tensor(OFFSET_SCALE), boxes[valid])
        scores[valid] = logits.sigmoid()
        candidates = ScoredBoxes(clip_boxes_to_image(refined, size), scores, valid)
        return suppress(candidates, settings.nms, settings.max_hands), proposals

    def reconstruct(self, images: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """The true patch of each region, and the decoder's noiseless drawing of it."""
        assert self.decoder is not None
        images = self._to_unit_range(images)
        patches, _ = self.decoder(self.pool(self.backbone(images), regions))
        return cut_patches(images, regions), patches

    def _to_unit_range(self, images: Tensor) -> Tensor:
        return images.to(self.backbone.mean.dtype) / 255


def _max_positive(settings: SamplingSettings) -> int:
    return max(1, round(settings.regions * settings.positive_share))


def _sample_regions(
    proposals: ScoredBoxes, batch: Batch, settings: SamplingSettings
) -> tuple[Tensor, Matches]:
    # The true boxes take part, so that the heads have positives before the proposals are good.
    boxes = torch.cat([proposals.boxes, batch.boxes.to(proposals.boxes.dtype)], dim=1)
    valid = torch.cat([proposals.valid, batch.is_hand], dim=1)
    truth, positive, negative = match(boxes, batch, settings.region_iou)
    chosen, matches = sample(
        Matches(truth, positive & valid, negative & valid),
        count=settings.regions,
        max_positive=_max_positive(settings),
        lots=draw(torch.rand, batch, Purpose.REGIONS, boxes.shape[1]),
    )
    return take(boxes, chosen), matches

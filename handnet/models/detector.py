"""What training, inference and export ask of an architecture."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from handnet.config.settings import LossSettings, Recipe
from handnet.errors import HandnetError
from handnet.models.backbones.timm_backbone import Backbone
from handnet.models.heads.attributes import ORIENTATION, AttributeHeads
from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import ScoredBoxes
from handnet.models.ops.losses import LossTerm
from handnet.models.recon_rcnn.vae import Patches
from handnet.structures import Batch


class Responses(NamedTuple):
    """What a network makes of some crops, to be compared with what its starting model does."""

    outputs: list[Tensor]  # each (B, ...)
    rois: Tensor | None = None  # on which a second stage was run


class TrainingOutput(NamedTuple):
    terms: dict[str, LossTerm]  # by the names in `loss_weights`
    patches: Patches | None = None  # for the discriminator
    responses: Responses | None = None


class Predictions(NamedTuple):
    hands: ScoredBoxes
    attributes: dict[str, Tensor]  # (B, N, values) probabilities
    rectangles: Tensor | None = None  # (B, N, 4, 2) corners, `relative_to` their boxes
    proposals: ScoredBoxes | None = None

    def to_cpu(self) -> "Predictions":
        return Predictions(
            self.hands.to_cpu(),
            {name: chances.cpu() for name, chances in self.attributes.items()},
            None if self.rectangles is None else self.rectangles.cpu(),
            self.proposals and self.proposals.to_cpu(),
        )


class Detector(nn.Module, ABC):
    """Boxes are (B, N, 4), padded to a count that the settings fix, so that shapes are static."""

    LOSSES: ClassVar[tuple[str, ...]]  # the weights of `LossSettings` that it has a term for
    IDLE_SETTINGS: ClassVar[tuple[str, ...]] = ()  # a phase's keys that mean nothing to it

    backbone: Backbone
    attribute_heads: AttributeHeads

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.detection = config.detection

    @abstractmethod
    def forward(self, batch: Batch, recipe: Recipe) -> TrainingOutput:
        """The losses of a batch. Every term must be there, also if the batch has no hand."""

    @abstractmethod
    def detect(self, images: Tensor, size: Tensor, proposal_count: int = 0) -> Predictions:
        """The hands in images of 0 to 255. `size` is width, height, width, height before padding.

        It is (4,), or (B, 1, 4). `proposal_count` asks for that many proposals as well.
        It must not change the hands.
        """

    def detect_without_nms(self, images: Tensor, size: Tensor) -> Predictions:
        """Every candidate, as `detect` would give it if NMS kept it."""
        raise HandnetError("this architecture has NMS between its stages; only nano does without")

    def respond(self, images: Tensor, rois: Tensor | None) -> Responses:
        """The `responses` that `forward` would give, for these RoIs."""
        raise HandnetError("this architecture cannot hold to its start; set finetune.retain to 0")

    def reconstruct(self, images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The true patch of each box, and the decoder's noiseless drawing of it."""
        raise HandnetError("this model was trained without a decoder, so it draws no hands")

    def loss_weights(self, loss: LossSettings) -> dict[str, float]:
        weights = {name: getattr(loss, name) for name in self.LOSSES if name != "attributes"}
        if ORIENTATION not in self.attribute_heads:
            weights.pop("orientation", None)
        return weights | dict.fromkeys(self.attribute_heads.loss_names, loss.attributes)

    def to_unit_range(self, images: Tensor) -> Tensor:
        return images.to(self.backbone.mean.dtype) / 255

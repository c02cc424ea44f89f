"""The model that a phase begins with."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import torch

from handnet.config.params import flatten
from handnet.config.settings import ModelSettings, PhaseName, Recipe, Settings
from handnet.data.autoconfig import fit_recipe
from handnet.errors import HandnetError
from handnet.models.architectures import DETECTORS, foreign_losses
from handnet.models.backbones.timm_backbone import check_backbone_name, pretrained_weights
from handnet.models.hand_model import HandModel, read_weights
from handnet.models.heads.attributes import kept_values
from handnet.models.model_config import UNRECORDED, ModelConfig, TrainingData
from handnet.models.model_folder import read_config
from handnet.structures import Attributes, Orientation, Sample
from handnet.training.feature_teacher import SavedTeacher
from handnet.utils.files import counted

BODY, HEADS = "detector.backbone.body.", "detector.attribute_heads."
RECONSTRUCTION = ("detector.decoder.", "discriminator.")
OPTIONAL_PARTS = (*RECONSTRUCTION, HEADS)


@dataclass(frozen=True)
class Start:
    """The weights that a run inherits. Workers are handed them, and so need no hub or registry."""

    structure: ModelSettings | None  # a starting model's
    weights: dict[str, torch.Tensor]
    attributes: Attributes = field(default_factory=dict)
    trained_on: tuple[str, ...] = ()
    data: tuple[TrainingData, ...] = ()
    image_size: int = 0
    orientation: Orientation | None = None
    decoder_features: int | None = None
    teacher: SavedTeacher | None = None  # if its features are to be reconstructed

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path | None = None) -> Self:
        """From a model folder, or else from the backbone alone."""
        if folder:
            previous = HandModel.load(folder)
            config, trained_on = previous.config, previous.config.trained_on or (UNRECORDED,)
            return cls(
                config.model,
                previous.state_dict(),
                config.attributes,
                trained_on,
                config.data,
                config.detection.image_size,
                config.orientation,
                config.decoder_features,
            )
        check_backbone_name(settings.backbone)
        body = pretrained_weights(settings) if settings.pretrained else {}
        return cls(None, {BODY + name: w for name, w in body.items()})

    def with_teacher(self, folder: Path) -> Self:
        return replace(self, teacher=SavedTeacher(read_config(folder), read_weights(folder)))

    def retained(self, settings: Settings) -> float:
        """`finetune.retain`, if there is a starting model."""
        return settings.finetune.retain if self.structure else 0

    def fit_recipe(self, settings: Settings, phase: PhaseName, samples: list[Sample]) -> Recipe:
        """A model that is to keep what it knows must not come to look at smaller images."""
        least = self.image_size if self.retained(settings) else 0
        return fit_recipe(settings.phase(phase), samples, least)

    def notices(
        self,
        settings: ModelSettings,
        recipe: Recipe,
        attributes: Attributes,
        orientation: Orientation | None = None,
    ) -> list[str]:
        """What a user would not guess about the `initial_model`."""
        architecture, weights = (
            (self.structure or settings).architecture,
            flatten(recipe.model_dump()),
        )
        lines = []
        if ignored := [key for key in foreign_losses(architecture) if weights[key]]:
            lines.append(
                f"{architecture} has no term for {', '.join(ignored)}, so it ignores that."
            )
        for name, values in attributes.items():
            kept = [values[row] for row in kept_values(values, self.attributes.get(name, ()))]
            head = f"keeps what it knows of {', '.join(kept)}" if kept else "starts fresh"
            head = "keeps its head" if len(kept) == len(values) else head
            lines.append(f"The attribute {name} ({', '.join(values)}) {head}.")
        for name in sorted(self.attributes.keys() - attributes):
            lines.append(f"The attribute {name} is dropped, since this training does not teach it.")
        if self.orientation and orientation not in (self.orientation, "heading"):
            lines.append(
                f"The {self.orientation} is dropped, since this training does not teach it."
            )
        return lines


def initial_model(
    settings: ModelSettings,
    recipe: Recipe,
    attributes: Attributes,
    seed: int,
    start: Start | None = None,
    orientation: Orientation | None = None,
) -> HandModel:
    """A starting model's structure wins over `settings`; parts that it lacks start fresh."""
    start = start or Start.load(settings)
    structure = start.structure or settings
    can_reconstruct = "reconstruction" in DETECTORS[structure.architecture].LOSSES
    decoder = can_reconstruct and recipe.loss.reconstruction > 0
    teacher = start.teacher if decoder and recipe.loss.needs_teacher else None
    config = ModelConfig(
        model=structure,
        detection=recipe.detection,
        decoder=decoder,
        decoder_features=teacher.channels if teacher else None,
        discriminator=decoder and recipe.loss.adversarial > 0,
        attributes=attributes,
        orientation=orientation,
        trained_on=start.trained_on,
        data=start.data,
    )
    torch.manual_seed(seed)
    model = HandModel(config)
    _load_start(model, start)
    return model


def _load_start(model: HandModel, start: Start) -> None:
    """Only parts that a recipe adds or removes may be missing, or left over."""
    weights = start.weights
    if start.decoder_features != model.config.decoder_features:
        weights = {name: w for name, w in weights.items() if not name.startswith(RECONSTRUCTION)}
    missing, unexpected = model.load_state_dict(weights, strict=False)
    if start.structure:
        wrong = [name for name in (*missing, *unexpected) if not name.startswith(OPTIONAL_PARTS)]
    else:
        wrong = [
            *unexpected,
            *(name for name in missing if start.weights and name.startswith(BODY)),
        ]
    if wrong:
        raise HandnetError(f"the starting weights and the model differ in keys: {counted(wrong)}")
    heads = {n.removeprefix(HEADS): w for n, w in start.weights.items() if n.startswith(HEADS)}
    model.detector.attribute_heads.inherit(heads, start.attributes)


def freeze_idle_weights(model: HandModel, recipe: Recipe) -> None:
    """Freeze what is not to learn, and what cannot: DDP would wait for unused stages."""
    backbone, size = model.detector.backbone, recipe.augment.crop_size
    blank = backbone.mean.new_zeros(1, 3, size, size)
    frozen = _weights_behind(
        backbone.stage_outputs(blank)[: recipe.optimizer.frozen_stages], backbone
    )
    if recipe.optimizer.backbone_factor == 0:
        frozen |= set(backbone.body.parameters())
    learning = _weights_behind(backbone(blank), backbone) - frozen
    for weight in backbone.parameters():
        weight.requires_grad_(weight in learning)


def _weights_behind(outputs: list[torch.Tensor], module: torch.nn.Module) -> set[torch.Tensor]:
    if not outputs:
        return set()
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    total = torch.stack([output.sum() for output in outputs]).sum()
    gradients = torch.autograd.grad(total, weights, allow_unused=True)
    return {w for w, gradient in zip(weights, gradients, strict=True) if gradient is not None}

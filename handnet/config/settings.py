"""The types, limits and defaults of everything in `params.yaml`, which explains each setting."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Discriminator, Field, Tag, field_validator, model_serializer, model_validator

from handnet.config.types import (
    Address,
    Auto,
    Count,
    CropSize,
    Decay,
    Fraction,
    ImageSize,
    Label,
    Mirrors,
    Name,
    NonNegative,
    Overlap,
    Pattern,
    Positive,
    Range,
    Section,
    Sha256,
    Text,
    Thresholds,
    Whole,
    given_values,
    merge,
)
from handnet.config.views import MAX_VIEWS
from handnet.models.msp_rfcn.settings import MspRFCNSettings
from handnet.models.nano.settings import NanoSettings
from handnet.models.recon_rcnn.settings import ReconRCNNSettings

FORMAT_VERSION = 1
AUTO = "auto"
SMALLEST_HAND = 16  # pixels, that `augment.any_size` teaches

PhaseName = Literal["pretrain", "finetune"]
PHASES: tuple[PhaseName, ...] = get_args(PhaseName)
LabelFormat = Literal["auto", "coco", "voc", "yolo", "csv", "cvat", "labelme", "labelstudio"]


class ModelSettings(ReconRCNNSettings, MspRFCNSettings, NanoSettings):
    """Its bases are the list of architectures."""

    architecture: str = ReconRCNNSettings.NAME

    @field_validator("architecture")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in ARCHITECTURES:
            raise ValueError(f"it must be one of {', '.join(ARCHITECTURES)}")
        return name


ARCHITECTURES: dict[str, Any] = {vars(base)["NAME"]: base for base in ModelSettings.__bases__}


class ComputeSettings(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: Count | Auto = "auto"
    min_workers: Count | None = None
    loader_workers: Whole | Auto = "auto"
    mixed_precision: bool = True
    compile: bool = False
    cuda_graph: bool = True
    max_gpus: Count | None = None
    storage: Address | None = None
    checkpoint_seconds: NonNegative = 120.0
    restarts: Whole = 3

    @field_validator("storage")
    @classmethod
    def _is_s3_or_a_path(cls, storage: str | None) -> str | None:
        if storage and "://" in storage and not re.match("s3://[^/]", storage):
            raise ValueError("it must be a path or s3://BUCKET/PREFIX")
        return storage


class VivaSettings(Section):
    level1_height: NonNegative = 70.0
    level2_height: NonNegative = 25.0
    back_view: Whole = 3
    view_field: Annotated[int, Field(strict=True)] = -1


class SplitSettings(Section):
    holdout: Annotated[float, Field(strict=True, gt=0, le=0.5)] = 0.1
    train_on_val: bool = False


class LabelSettings(Section):
    format: LabelFormat = "auto"
    unlabelled: Literal["stop", "skip", "background"] = "stop"
    skip_broken: bool = False
    coverage: Literal["all", "some", "none"] = "all"


class DataSettings(Section):
    """The part of a phase that decides how its source is read."""

    hands: Literal["all"] | Annotated[tuple[Text, ...], Field(min_length=1)] | None = None
    rename: dict[Label, Label] | None = None
    labels: LabelSettings = LabelSettings()
    split: SplitSettings = SplitSettings()

    @property
    def data_settings(self) -> "DataSettings":
        """Without the keys of a subclass."""
        return DataSettings(**{key: getattr(self, key) for key in DataSettings.model_fields})

    @field_validator("hands", mode="before")
    @classmethod
    def _as_names(cls, hands: Any) -> Any:
        """`a, b` is a list too, and a class may be a number."""
        if isinstance(hands, str) and hands.strip().lower() == "all":
            return "all"
        names = str(hands).split(",") if isinstance(hands, str | int) else hands
        return [str(name).strip() for name in names] if isinstance(names, list) else names


class SourceSettings(DataSettings):
    """An entry of `sources`. What it leaves out of `DataSettings` is as in its phase."""

    source: Mirrors
    name: Name | None = None
    sha256: Sha256 | None = None
    folder: Text | None = None
    files: Annotated[tuple[Pattern, ...], Field(min_length=1)] | None = None
    weight: Positive = 1.0
    attributes: tuple[Text, ...] | None = None
    terms: Text | None = None

    @property
    def mirrors(self) -> tuple[str, ...]:
        return (self.source,) if isinstance(self.source, str) else self.source

    @model_serializer(mode="wrap")
    def _only_what_is_given(self, dump: Any) -> Any:
        values = given_values(self, dump(self))
        return {key: values[key] for key in ("name", "weight", "source") if key in values} | values


SourceEntry = Annotated[
    Annotated[Address, Tag("an address")] | Annotated[SourceSettings, Tag("a mapping")],
    Discriminator(lambda entry: "an address" if isinstance(entry, str) else "a mapping"),
]


class OptimizerSettings(Section):
    kind: Literal["adamw", "muon", "sgd"] = "adamw"
    learning_rate: Positive = 6e-4
    backbone_factor: NonNegative = 0.4
    frozen_stages: Whole = 0
    momentum: Decay = 0.9
    weight_decay: NonNegative = 0.05
    clip_norm: Positive | None = 10.0
    averaging: Decay = 0.998
    discriminator_rate: Positive = 2e-4


class ScheduleSettings(Section):
    kind: Literal["cosine", "step"] = "cosine"
    warmup_steps: Whole = 100
    step_epochs: Count = 3
    decay: Overlap = 0.1


class LossSettings(Section):
    box: NonNegative = 0.5
    classification: NonNegative = 1.0
    attributes: NonNegative = 0.5
    orientation: NonNegative = 0.2
    reconstruction: NonNegative = 1.0
    reconstruct: Literal["pixels", "features"] = "pixels"
    adversarial: NonNegative = 0.002
    kl: NonNegative = 0.0001
    smooth_l1_beta: NonNegative = 0.11

    @property
    def needs_teacher(self) -> bool:
        return self.reconstruct == "features" and self.reconstruction > 0


class AugmentSettings(Section):
    crop_size: CropSize = 224
    hand_crops: Fraction = 0.8
    scale: Range = (0.65, 1.25)
    rotation: Annotated[float, Field(strict=True, ge=0, le=180)] = 15.0
    flip: Fraction = 0.5
    colour: Annotated[float, Field(strict=True, ge=0, le=0.5)] = 0.2
    any_size: Fraction = 0.0
    stretch: Annotated[float, Field(strict=True, ge=1, le=2)] = 1.0
    quarter_turns: Fraction = 0.0
    mosaic: Fraction = 0.0
    paste: Fraction = 0.0
    gloves: Fraction = 0.0
    rendered: Fraction = 0.0
    camera: Fraction = 0.0


class SamplingSettings(Section):
    anchors: Count = 128
    anchor_iou: Thresholds = (0.3, 0.7)
    proposals: Count = 100
    regions: Annotated[int, Field(strict=True, ge=2)] = 32
    region_iou: Thresholds = (0.5, 0.5)
    positive_share: Overlap = 0.25
    patches: Count | None = None


class DetectionSettings(Section):
    image_size: ImageSize = 640
    coarse_size: ImageSize | None = None
    antialias: bool = True
    se_window: CropSize | None = None
    anchor_sizes: Range = (20.0, 180.0)
    candidates: Count = 600
    proposal_nms: Overlap = 0.7
    proposals: Count = 100
    nms: Overlap = 0.45
    voting: Overlap | None = None
    max_hands: Count = 100


class Recipe(Section):
    """The part of a phase that decides how it trains."""

    epochs: Count = 5
    crops_per_epoch: Count | None = None
    batch_size: Count = 8
    accumulation: Count = 1
    patience: Count | None = None
    optimizer: OptimizerSettings = OptimizerSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    loss: LossSettings = LossSettings()
    augment: AugmentSettings = AugmentSettings()
    sampling: SamplingSettings = SamplingSettings()
    detection: DetectionSettings = DetectionSettings()

    @model_validator(mode="after")
    def _batch_divides_into_passes(self) -> Self:
        if self.batch_size % self.accumulation:
            raise ValueError("batch_size must be a multiple of accumulation")
        return self

    @property
    def crops_per_pass(self) -> int:
        """The crops of one forward pass, over all workers."""
        return self.batch_size // self.accumulation


class OpenAugmentSettings(AugmentSettings):
    crop_size: CropSize | Auto = 224  # type: ignore[assignment]


class OpenDetectionSettings(DetectionSettings):
    image_size: ImageSize | Auto = 640  # type: ignore[assignment]
    anchor_sizes: Range | Auto = (20.0, 180.0)  # type: ignore[assignment]


class PhaseSettings(Recipe, DataSettings):
    """Four of its values may be `auto`, so train with what `fit_recipe` makes of it."""

    crops_per_epoch: Count | Auto | None = None  # type: ignore[assignment]
    augment: OpenAugmentSettings = OpenAugmentSettings()
    detection: OpenDetectionSettings = OpenDetectionSettings()
    name: Name | None = None
    source: Mirrors | None = None
    sha256: Sha256 | None = None
    sources: tuple[SourceEntry, ...] | None = None
    teacher: Text | None = None
    teacher_views: Annotated[int, Field(strict=True, ge=1, le=MAX_VIEWS)] = MAX_VIEWS
    unlabelled: tuple[Address, ...] | None = None
    unlabelled_share: Annotated[float, Field(strict=True, gt=0, le=0.95)] = 0.5

    @property
    def entries(self) -> tuple[SourceSettings, ...]:
        """Those of `sources` in full, or else `source` as the only one."""
        given = self.model_dump(include={"sources"})["sources"]
        given = given or [{"source": self.source, "sha256": self.sha256}]
        shared = self.data_settings.model_dump()
        mappings = ({"source": entry} if isinstance(entry, str) else entry for entry in given)
        return tuple(SourceSettings.model_validate(merge(shared, entry)) for entry in mappings)

    @field_validator("sources", mode="before")
    @classmethod
    def _empty_is_null(cls, sources: Any) -> Any:
        return sources or None

    @field_validator("unlabelled", mode="before")
    @classmethod
    def _one_is_a_list(cls, sources: Any) -> Any:
        return [sources] if isinstance(sources, str) else sources or None

    @model_validator(mode="after")
    def _has_a_teacher_if_needed(self) -> Self:
        if self.unlabelled and not self.teacher:
            raise ValueError("unlabelled needs a teacher, to label it")
        if self.loss.needs_teacher and not self.teacher:
            raise ValueError("loss.reconstruct is features, which needs a teacher to give them")
        if self.teacher in ("pretrain", "backbone"):
            raise ValueError("teacher is a model folder or a models:/ address")
        return self

    @model_validator(mode="after")
    def _has_data_to_learn_from(self) -> Self:
        if not (self.source or self.sources):
            raise ValueError("set source, or sources")
        coverages = {entry.labels.coverage for entry in self.entries}
        if coverages in ({"none"}, {"some"}):
            lacking = "hands" if "none" in coverages else "background"
            raise ValueError(
                f"with labels.coverage {coverages.pop()} alone, nothing teaches {lacking}; "
                "add another source to sources"
            )
        return self


class FinetuneSettings(PhaseSettings):
    start: Text = "pretrain"
    retain: Annotated[float, Field(strict=True, ge=0, le=0.9)] = 0.0


class Settings(Section):
    format_version: Literal[1] = 1
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**32)] = 0
    experiment: Text | None = None
    model: ModelSettings = ModelSettings()
    compute: ComputeSettings = ComputeSettings()
    viva: VivaSettings = VivaSettings()
    pretrain: PhaseSettings
    finetune: FinetuneSettings

    def phase(self, name: PhaseName) -> PhaseSettings:
        return self.pretrain if name == "pretrain" else self.finetune

    @model_validator(mode="after")
    def _phases_agree(self) -> Self:
        if self.pretrain.name and self.pretrain.name == self.finetune.name:
            raise ValueError("pretrain.name and finetune.name must differ")
        for name in PHASES:
            crops = self.phase(name).crops_per_pass
            if self.compute.workers != "auto" and self.compute.workers > crops:
                raise ValueError(
                    f"compute.workers is {self.compute.workers}, but {name}.batch_size / "
                    f"{name}.accumulation leaves only {crops} crops to share among them"
                )
        return self

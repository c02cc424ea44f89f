"""What a model folder's `config.json` holds."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator

from handnet.config.settings import DataSettings, DetectionSettings, ModelSettings
from handnet.config.types import Fraction, Section
from handnet.errors import HandnetError
from handnet.structures import Orientation, Terms

FORMAT_VERSION = 7  # each adds keys, whose defaults mean what earlier ones did
UNRECORDED = "unrecorded data"  # what a starting model of format 1 was trained on


class TrainingData(Section):
    """How one dataset was read and split, and which of its images the model has seen."""

    title: str
    settings: DataSettings
    terms: str | None = None
    labelled_by: Terms | None = None  # the data of any model that made labels for it
    seen: str = Field(pattern=r"^[\w+/]*=*$", repr=False)  # `SeenImages`, encoded


class ModelConfig(Section):
    format_version: Literal[1, 2, 3, 4, 5, 6, 7] = 7
    model: ModelSettings
    detection: DetectionSettings
    decoder: bool
    decoder_features: int | None = None  # the channels of a teacher's, in place of pixels
    discriminator: bool
    attributes: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies it)
    orientation: Orientation | None = None
    threshold: Fraction = 0.5  # training replaces it with the best on validation data
    trained_on: tuple[str, ...] = ()  # the titles of the datasets, a starting model's first
    weights_sha256: str | None = None  # of the file beside it
    data: tuple[TrainingData, ...] = ()  # for those of `trained_on` that format 4 or later trained

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, values: Any) -> Any:
        """Before format 7, MSP-RFCN learnt presence whatever `scores` said."""
        match values:
            case {"format_version": int(old), "model": {"architecture": "msp_rfcn"}} if old < 7:
                return values | {"model": values["model"] | {"scores": "presence"}}
        return values

    @property
    def terms(self) -> Terms:
        """Of all the data behind it, that of its labelling models included."""
        stated = {data.title: data.terms for data in self.data}
        own = {title: stated.get(title) for title in self.trained_on or [UNRECORDED]}
        return own | {
            t: terms for data in self.data for t, terms in (data.labelled_by or {}).items()
        }

    @property
    def has_headings(self) -> bool:
        return self.orientation == "heading"


def parse_config(content: bytes, origin: Path) -> ModelConfig:
    try:
        values = json.loads(content)
        version = values.get("format_version") if isinstance(values, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise HandnetError(f"{origin} has format_version {version}; upgrade handnet to load it")
        return ModelConfig.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise HandnetError(f"{origin} describes no handnet model: {cause}") from None
    except ValueError as error:
        raise HandnetError(f"{origin} is not valid JSON: {error}") from None

"""What a model folder's `config.json` holds."""

import json
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from handnet.config import DetectionSettings, ModelSettings, Section, Share
from handnet.errors import HandnetError

FORMAT_VERSION = 3
UNRECORDED = "unrecorded data"  # what a starting model of format 1 was trained on


class ModelConfig(Section):
    format_version: Literal[1, 2, 3] = (
        3  # each adds keys, whose defaults mean what earlier ones did
    )
    model: ModelSettings
    detection: DetectionSettings
    decoder: bool
    discriminator: bool
    attributes: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies it)
    threshold: Share = 0.5  # training replaces it with the best on validation data
    trained_on: tuple[str, ...] = ()  # the titles of the datasets, a starting model's first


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

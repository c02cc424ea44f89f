"""What a model folder's `config.json` holds."""

from typing import Literal

from handnet.config import DetectionSettings, ModelSettings, Section, Share

FORMAT_VERSION = 2


class ModelConfig(Section):
    format_version: Literal[1, 2] = 2  # 1 has no attributes
    model: ModelSettings
    detection: DetectionSettings
    decoder: bool
    discriminator: bool
    attributes: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies it)
    threshold: Share = 0.5  # training replaces it with the best on validation data

"""Its keys under `model`, which are those of any detector."""

from handnet.config.types import DetectorSettings


class NanoSettings(DetectorSettings):
    NAME = "nano"

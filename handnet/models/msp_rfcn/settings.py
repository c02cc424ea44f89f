"""Its keys under `model`, which params.yaml explains."""

from typing import Literal

from handnet.config.types import TwoStageSettings


class MspRFCNSettings(TwoStageSettings):
    NAME = "msp_rfcn"

    finest_stride: Literal[4, 8] = 4

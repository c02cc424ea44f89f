"""Its keys under `model`, which params.yaml explains."""

from typing import Annotated, Literal

from pydantic import Field

from handnet.config.types import INCREASING, Count, CropSize, TwoStageSettings, Whole


class ReconRCNNSettings(TwoStageSettings):
    NAME = "recon_rcnn"

    stages: Annotated[tuple[Whole, ...], Field(min_length=1), INCREASING] | None = None
    window: CropSize | None = None
    neck: Literal["plain", "deep"] = "plain"
    strides: Annotated[tuple[Literal[4, 8, 16, 32], ...], Field(min_length=1), INCREASING] = (
        8,
        16,
        32,
    )
    latent_channels: Count = 16
    decoder_width: Count = 16
    discriminator_width: Count = 8

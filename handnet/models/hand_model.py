"""A detector with its discriminator and settings: all that a model folder holds."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import save
from torch import nn

from handnet.errors import HandnetError
from handnet.models.architectures import DETECTORS
from handnet.models.backbones.local_se import squeeze_locally
from handnet.models.model_config import FORMAT_VERSION, ModelConfig
from handnet.models.model_folder import CONFIG_FILE, WEIGHTS_FILE, read_arrays, read_config
from handnet.models.recon_rcnn.discriminator import Discriminator
from handnet.utils.files import digest_path, replacing_in, write_json


class HandModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.detector = DETECTORS[config.model.architecture](config)
        if window := config.detection.se_window:
            squeeze_locally(self.detector.backbone.body, window)
        self.discriminator = Discriminator(config) if config.discriminator else None

    @classmethod
    @torch.inference_mode(False)  # building a backbone looks at its autograd graph
    def load(cls, folder: Path) -> Self:
        model = cls(read_config(folder))
        try:
            model.load_state_dict(read_weights(folder))
        except RuntimeError as error:
            raise HandnetError(f"{folder}: {WEIGHTS_FILE} does not fit {CONFIG_FILE}") from error
        return model.eval()

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        with replacing_in(folder) as draft:
            (draft / WEIGHTS_FILE).write_bytes(save(weights))
            stamp = {
                "format_version": FORMAT_VERSION,
                "weights_sha256": digest_path(draft / WEIGHTS_FILE),
            }
            write_json(draft / CONFIG_FILE, self.config.model_dump(mode="json") | stamp)


def read_weights(folder: Path) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(value) for name, value in read_arrays(folder).items()}

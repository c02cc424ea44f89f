"""A detector with its discriminator and settings: all that a model folder holds."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from handnet.errors import HandnetError
from handnet.files import digest_json, digest_path, write_json
from handnet.models.architectures import ARCHITECTURES
from handnet.models.discriminator import Discriminator
from handnet.models.model_config import ModelConfig, parse_config

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"


class HandModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.detector = ARCHITECTURES[config.model.architecture](config)
        self.discriminator = Discriminator(config.model) if config.discriminator else None

    @classmethod
    @torch.inference_mode(False)  # building a backbone looks at its autograd graph
    def load(cls, folder: Path) -> Self:
        model = cls(read_config(folder))
        try:
            model.load_state_dict(load_file(folder / WEIGHTS_FILE))
        except SafetensorError as error:
            raise HandnetError(f"{folder / WEIGHTS_FILE} is damaged: {error}") from error
        except RuntimeError as error:
            raise HandnetError(f"{folder}: {WEIGHTS_FILE} does not fit {CONFIG_FILE}") from error
        return model.eval()

    def save(self, folder: Path) -> None:
        write_json(folder / CONFIG_FILE, self.config.model_dump(mode="json"))
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        (folder / WEIGHTS_FILE).write_bytes(save(weights))


def read_config(folder: Path) -> ModelConfig:
    if not ((folder / CONFIG_FILE).is_file() and (folder / WEIGHTS_FILE).is_file()):
        raise HandnetError(f"{folder} is not a folder with {WEIGHTS_FILE} and {CONFIG_FILE}")
    return parse_config((folder / CONFIG_FILE).read_bytes(), folder / CONFIG_FILE)


def model_digest(folder: Path) -> str:
    """Equal for two folders whose models give the same boxes and scores."""
    detection = read_config(folder).detection.model_dump(mode="json", exclude_none=True)
    return digest_json([digest_path(folder / WEIGHTS_FILE), detection])

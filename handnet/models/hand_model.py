"""A detector with its discriminator and settings: all that a model folder holds."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from handnet.errors import HandnetError
from handnet.models.architectures import DETECTORS
from handnet.models.model_config import FORMAT_VERSION, ModelConfig, parse_config
from handnet.models.recon_rcnn.discriminator import Discriminator
from handnet.utils.files import digest_json, digest_path, replacing_in, write_json

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"


class HandModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.detector = DETECTORS[config.model.architecture](config)
        self.discriminator = Discriminator(config.model) if config.discriminator else None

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
    """Damaged ones would load, and find nothing."""
    path, expected = folder / WEIGHTS_FILE, read_config(folder).weights_sha256
    if expected and digest_path(path) != expected:
        raise HandnetError(f"{path} is damaged: its sha256 is not the one in {CONFIG_FILE}")
    try:
        weights = load_file(path)
    except SafetensorError as error:
        raise HandnetError(f"{path} is damaged: {error}") from error
    if broken := [name for name, value in weights.items() if not value.isfinite().all()]:
        raise HandnetError(f"{path} is damaged: {broken[0]} holds NaN or infinity")
    # Formats before 4 have no digest. Their RPN and box head never start as zeros, or learn to be.
    if not expected and (zeroed := [n for n, v in weights.items() if _is_zeroed(n, v)]):
        raise HandnetError(f"{path} is damaged: {zeroed[0]} holds only zeros")
    return weights


def _is_zeroed(name: str, value: torch.Tensor) -> bool:
    is_head = name.startswith(("detector.rpn.", "detector.box_head.")) and value.ndim > 1
    return (is_head or name == "detector.backbone.std") and not value.any()


def read_config(folder: Path) -> ModelConfig:
    if not ((folder / CONFIG_FILE).is_file() and (folder / WEIGHTS_FILE).is_file()):
        raise HandnetError(f"{folder} is not a folder with {WEIGHTS_FILE} and {CONFIG_FILE}")
    return parse_config((folder / CONFIG_FILE).read_bytes(), folder / CONFIG_FILE)


def model_digest(folder: Path) -> str:
    """Equal for two folders whose models give the same boxes and scores."""
    detection = read_config(folder).detection.model_dump(mode="json", exclude_none=True)
    detection = {
        k: v for k, v in detection.items() if (k, v) != ("antialias", True)
    }  # as in format 5
    return digest_json([digest_path(folder / WEIGHTS_FILE), detection])

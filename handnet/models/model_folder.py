"""Reading and checking a model folder's files, which needs no PyTorch."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from handnet.errors import HandnetError
from handnet.models.model_config import ModelConfig, parse_config
from handnet.utils.files import digest_json, digest_path

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILE = "config.json"
CARD_FILE = "MODEL_CARD.md"


def read_arrays(folder: Path) -> dict[str, np.ndarray]:
    """Damaged ones would load, and find nothing."""
    path, expected = folder / WEIGHTS_FILE, read_config(folder).weights_sha256
    if expected and digest_path(path) != expected:
        raise HandnetError(f"{path} is damaged: its sha256 is not the one in {CONFIG_FILE}")
    try:
        weights = load_file(path)
    except SafetensorError as error:
        raise HandnetError(f"{path} is damaged: {error}") from error
    if broken := [name for name, value in weights.items() if not np.isfinite(value).all()]:
        raise HandnetError(f"{path} is damaged: {broken[0]} holds NaN or infinity")
    # Formats before 4 have no digest. Their RPN and box head never start as zeros, or learn to be.
    if not expected and (zeroed := [n for n, v in weights.items() if _is_zeroed(n, v)]):
        raise HandnetError(f"{path} is damaged: {zeroed[0]} holds only zeros")
    return weights


def _is_zeroed(name: str, value: np.ndarray) -> bool:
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

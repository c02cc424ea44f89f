"""Running an exported file with ONNX Runtime, and no PyTorch."""

from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from handnet.errors import HandnetError, one_line
from handnet.models.model_config import parse_config
from handnet.structures import Detections, Labels

FORMAT_VERSION = 1  # of the graph's inputs, outputs and metadata
VERSION_KEY, CONFIG_KEY = "handnet.format_version", "handnet.config"
PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}


class OnnxEngine:
    def __init__(self, path: Path, device: str | None = None, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, threads
        # Given bytes, it cannot follow a file's references to others on this machine.
        content, providers = path.read_bytes(), _providers(device)
        try:
            self.session = onnxruntime.InferenceSession(content, options, providers)
        except Exception as error:  # its errors share no base class
            raise HandnetError(f"cannot read {path} as ONNX: {one_line(error)}") from error
        metadata = self.session.get_modelmeta().custom_metadata_map
        if not {VERSION_KEY, CONFIG_KEY} <= metadata.keys():
            raise HandnetError(f"{path} was not written by `handnet export`")
        if (version := metadata[VERSION_KEY]) != str(FORMAT_VERSION):
            raise HandnetError(f"{path} has format_version {version}; upgrade handnet to load it")
        self.config = parse_config(metadata[CONFIG_KEY].encode(), path)

    def find(self, image: Image.Image, proposal_count: int) -> tuple[Detections, None]:
        inputs = {"image": np.asarray(image), "threshold": np.zeros(1, np.float32)}
        boxes, scores, *rest = self.session.run(None, inputs)
        columns = zip(self.config.attributes, rest[::2], rest[1::2], strict=True)
        labels = {name: Labels(v.astype(str), s.astype(float)) for name, v, s in columns}
        return Detections(boxes.astype(float), scores.astype(float), labels), None

    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise HandnetError("an ONNX file has no decoder; load the model's folder to reconstruct")


def _providers(device: str | None) -> list[str]:
    usable = {d: p for d, p in PROVIDERS.items() if p in onnxruntime.get_available_providers()}
    if device and device not in usable:
        raise HandnetError(f"this ONNX Runtime has no device {device}, only {', '.join(usable)}")
    return [usable[device]] if device else list(usable.values())

"""Running an exported file with ONNX Runtime, and no PyTorch."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from handnet.errors import HandnetError, one_line
from handnet.inference.engine import Engine
from handnet.inference.onnx.outside_nms import find_at_fixed_size
from handnet.models.model_config import parse_config
from handnet.rectangles import relative_to
from handnet.structures import Detections, Labels

FORMAT_VERSION = 1  # of the graph's inputs, outputs and metadata
VERSION_KEY, CONFIG_KEY = "handnet.format_version", "handnet.config"
DIGEST_KEY, FRAMING_BYTES = "handnet.digest", 6  # what protobuf adds around an entry
IMAGE_SIZE = "_image_size"  # the constant by which the graph resizes an image
PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}


class OnnxEngine(Engine):
    def __init__(self, path: Path, device: str | None = None, threads: int = 0) -> None:
        self._path, self._device, self._threads = path, device, threads
        # Given bytes, it cannot follow a file's references to others on this machine.
        self._content = content = path.read_bytes()
        self.session = self._open()
        self._resized: dict[int, onnxruntime.InferenceSession] = {}
        self._sizes: list[onnxruntime.OrtValue] = []  # a session does not keep these alive
        metadata = self.session.get_modelmeta().custom_metadata_map
        if not {VERSION_KEY, CONFIG_KEY} <= metadata.keys():
            raise HandnetError(f"{path} was not written by `handnet export`")
        if (version := metadata[VERSION_KEY]) != str(FORMAT_VERSION):
            raise HandnetError(f"{path} has format_version {version}; upgrade handnet to load it")
        _check_digest(content, metadata.get(DIGEST_KEY, ""), path)
        self.config = parse_config(metadata[CONFIG_KEY].encode(), path)
        height, width, _ = self.session.get_inputs()[0].shape
        self.fixed_size = (width, height) if isinstance(width, int) else None

    def _open(self, image_size: int | None = None) -> onnxruntime.InferenceSession:
        options, providers = onnxruntime.SessionOptions(), _providers(self._device)
        options.log_severity_level, options.intra_op_num_threads = 4, self._threads
        if image_size:
            self._sizes.append(
                onnxruntime.OrtValue.ortvalue_from_numpy(np.array([image_size], float))
            )
            options.add_initializer(IMAGE_SIZE, self._sizes[-1])
        if providers[0][0] == PROVIDERS["cuda"]:
            onnxruntime.preload_dlls()  # CUDA's libraries, as PyTorch's wheels bring them
        try:
            session = onnxruntime.InferenceSession(self._content, options, providers)
        except Exception as error:  # its errors share no base class
            raise HandnetError(f"cannot read {self._path} as ONNX: {one_line(error)}") from error
        if self._device not in (None, "auto"):  # it falls back to the CPU without raising
            if providers[0][0] not in session.get_providers():
                raise HandnetError(
                    f"ONNX Runtime cannot start on {self._device}; check that the driver, CUDA and "
                    "cuDNN are those that this onnxruntime-gpu was built for"
                )
            session.disable_fallback()
        return session

    def find(
        self, image: Image.Image, proposal_count: int, image_size: int | None = None
    ) -> tuple[Detections, None]:
        if self.fixed_size:
            if image_size:
                raise HandnetError(f"{self._path} was exported for one size, and takes no other")
            return find_at_fixed_size(self._run_fixed, self.fixed_size, self.config, image), None
        if image_size and image_size not in self._resized:
            self._resized[image_size] = self._open(image_size)
        session = self._resized[image_size] if image_size else self.session
        inputs = {"image": np.asarray(image), "threshold": np.zeros(1, np.float32)}
        boxes, scores, *rest = session.run(None, inputs)
        columns = zip(self.config.attributes, rest[::2], rest[1::2], strict=False)
        labels = {name: Labels(v.astype(str), s.astype(float)) for name, v, s in columns}
        boxes, orientation = boxes.astype(float), self.config.orientation
        rectangles = relative_to(boxes, rest[2 * len(labels)]) if orientation else None
        has_headings = orientation == "heading"
        return Detections(boxes, scores.astype(float), labels, rectangles, has_headings), None

    def _run_fixed(self, image: np.ndarray) -> list[np.ndarray]:
        return self.session.run(None, {"image": image})

    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise HandnetError("an ONNX file has no decoder; load the model's folder to reconstruct")


def stamp(content: bytes) -> str:
    """The digest of a file, which is then appended to it as one more entry of its metadata."""
    return f"{len(content)} {hashlib.sha256(content).hexdigest()}"


def _check_digest(content: bytes, expected: str, path: Path) -> None:
    """A file that another tool has rewritten, to quantise it say, has the entry elsewhere."""
    length = int(expected.partition(" ")[0] or 0)
    is_as_exported = 0 < len(content) - length <= len(DIGEST_KEY) + len(expected) + FRAMING_BYTES
    if expected and is_as_exported and stamp(content[:length]) != expected:
        raise HandnetError(
            f"{path} is damaged: its sha256 is not the one that it was exported with"
        )


def _providers(device: str | None) -> list[tuple[str, dict[str, str]]]:
    usable = {d: p for d, p in PROVIDERS.items() if p in onnxruntime.get_available_providers()}
    if device in (None, "auto"):
        return [(provider, {}) for provider in usable.values()]
    kind, _, index = str(device).partition(":")
    if kind not in usable:
        remedy = "; install onnxruntime-gpu in place of onnxruntime" * (kind == "cuda")
        raise HandnetError(
            f"this ONNX Runtime has no device {device}, only {', '.join(usable)}{remedy}"
        )
    return [(usable[kind], {"device_id": index} if kind == "cuda" and index else {})]

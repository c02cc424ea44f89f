"""The public face of a trained model."""

import tempfile
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from handnet.images import ImageLike, load_image
from handnet.models.backbone import SIZE_MULTIPLE
from handnet.models.boxes import ScoredBoxes
from handnet.models.hand_model import HandModel
from handnet.structures import Attributes, Detections, Labels

REGISTRY_SCHEME = "models:/"


class HandDetector:
    """Finds hands: `HandDetector.load("models:/handnet-oxford@champion")("photo.jpg")`."""

    def __init__(self, model: HandModel) -> None:
        self.model = model.eval()

    @classmethod
    def load(cls, model: str | Path, device: str | torch.device | None = None) -> Self:
        """Load a model folder or a `models:/` address, onto a GPU if there is one."""
        if str(model).startswith(REGISTRY_SCHEME):
            from handnet.registry.store import Store

            with tempfile.TemporaryDirectory() as scratch:
                return cls.load(Store.open().pull(str(model), Path(scratch)), device)
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        return cls(HandModel.load(Path(model).expanduser()).to(device))

    @property
    def threshold(self) -> float:
        """The score that gave the best F1 on validation data."""
        return self.model.config.threshold

    @property
    def attributes(self) -> Attributes:
        """What it tells about each hand, with the values that it knows."""
        return self.model.config.attributes

    @property
    def can_reconstruct(self) -> bool:
        return self.model.config.decoder

    def __call__(self, image: ImageLike, threshold: float | None = None) -> Detections:
        """The hands in a path, bytes, Pillow image or RGB array, in that image's pixels."""
        hands, _ = self.detect_with_proposals(image)
        return hands.above(self.threshold if threshold is None else threshold)

    @torch.inference_mode()
    def detect_with_proposals(
        self, image: ImageLike, proposal_count: int = 0
    ) -> tuple[Detections, Detections]:
        """Hands of any score, and the proposals with their objectness logits."""
        pixels, size, scale = self._prepare(image)
        hands, chances, proposals = self.model.detector.detect(
            pixels, torch.tensor([size[1], size[0]] * 2, device=pixels.device), proposal_count
        )
        labels = {
            name: _likeliest(values, chances[name][hands.valid])
            for name, values in self.attributes.items()
        }
        return Detections(*_in_pixels(hands, scale), labels), Detections(
            *_in_pixels(proposals, scale)
        )

    @torch.inference_mode()
    def reconstruct(self, image: ImageLike, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box's true patch and the decoder's drawing of it, as uint8 (N, 32, 32, 3)."""
        pixels, _, scale = self._prepare(image)
        regions = torch.tensor(boxes * scale, device=pixels.device).float()[None]
        real, fake = (
            (patches * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
            for patches in self.model.detector.reconstruct(pixels, regions)
        )
        return real, fake

    def _prepare(self, source: ImageLike) -> tuple[Tensor, tuple[int, int], np.ndarray]:
        """A padded batch of one, its height and width before padding, and the boxes' scale."""
        image = load_image(source)
        factor = self.model.config.detection.image_size / max(image.size)
        width, height = (max(1, round(side * factor)) for side in image.size)
        pixels = pil_to_tensor(image.resize((width, height), Image.Resampling.BILINEAR))
        pixels = F.pad(pixels, (0, -width % SIZE_MULTIPLE, 0, -height % SIZE_MULTIPLE))
        scale = np.array([width / image.width, height / image.height] * 2)
        return pixels[None].to(next(self.model.parameters()).device), (height, width), scale


def _in_pixels(found: ScoredBoxes, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes, scores = (part[found.valid].double().cpu().numpy() for part in found[:2])
    return boxes / scale, scores


def _likeliest(values: tuple[str, ...], chances: Tensor) -> Labels:
    scores, best = chances.double().cpu().max(dim=1)
    return Labels(np.array(values)[best.numpy()], scores.numpy())

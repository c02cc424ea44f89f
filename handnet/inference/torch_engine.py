"""Running a model folder with PyTorch."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor

from handnet.errors import HandnetError, one_line
from handnet.inference.merging import merged, weighted_by_size
from handnet.models.backbones.fuse_bn import fold_once
from handnet.models.backbones.timm_backbone import SIZE_MULTIPLE
from handnet.models.hand_model import HandModel
from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import ScoredBoxes
from handnet.structures import Detections, Labels
from handnet.utils.devices import best_device
from handnet.utils.memory import keep_freed_memory


class TorchEngine:
    def __init__(self, model: HandModel) -> None:
        self.model = model.eval()

    @classmethod
    def load(cls, folder: Path, device: str | None = None) -> Self:
        """Onto a GPU if there is one."""
        keep_freed_memory()
        fold_once(model := HandModel.load(folder))
        device = best_device() if device in (None, "auto") else device
        try:
            return cls(model.to(device, memory_format=torch.channels_last))  # type: ignore[call-overload]
        except (RuntimeError, AssertionError) as error:  # the last, from a build without CUDA
            raise HandnetError(f"cannot use the device {device}: {one_line(error)}") from error

    @property
    def config(self) -> ModelConfig:
        return self.model.config

    @torch.inference_mode()
    def find(
        self, image: Image.Image, proposal_count: int, image_size: int | None = None
    ) -> tuple[Detections, Detections | None]:
        settings = self.config.detection
        views = [_fitted(image, image_size or settings.image_size)]
        if not settings.coarse_size:
            return self._find_in(views[0], image, proposal_count)
        views.append(_fitted(views[0], settings.coarse_size))
        results = [self._find_in(view, image, proposal_count) for view in views]
        hands = []
        for view, (found, _), is_coarse in zip(views, results, (False, True), strict=True):
            boxes = found.boxes * _scale(view, image)
            hands.append(replace(found, scores=weighted_by_size(boxes, found.scores, is_coarse)))
        proposals = [each for _, each in results if each is not None]
        best = Detections.concatenate(proposals).best(proposal_count) if proposals else None
        return merged(hands, settings.nms).best(settings.max_hands), best

    @torch.inference_mode()
    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pixels = self._padded(view := _fitted(image, self.config.detection.image_size))
        scaled = torch.tensor(boxes * _scale(view, image), dtype=torch.float, device=pixels.device)
        real, fake = (
            (patches * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
            for patches in self.model.detector.reconstruct(pixels, scaled[None])
        )
        return real, fake

    def _find_in(
        self, view: Image.Image, image: Image.Image, proposal_count: int
    ) -> tuple[Detections, Detections | None]:
        pixels, scale = self._padded(view), _scale(view, image)
        size = torch.tensor(view.size * 2, dtype=torch.float, device=pixels.device)
        hands, chances, proposals = self.model.detector.detect(pixels, size, proposal_count)
        labels = {
            name: _likeliest(values, chances[name][hands.valid])
            for name, values in self.config.attributes.items()
        }
        found = Detections(*_in_pixels(hands, scale), labels)
        return found, Detections(*_in_pixels(proposals, scale)) if proposals else None

    def _padded(self, view: Image.Image) -> Tensor:
        """A batch of one."""
        padding = 0, -view.width % SIZE_MULTIPLE, 0, -view.height % SIZE_MULTIPLE
        return F.pad(pil_to_tensor(view), padding)[None].to(
            self.model.detector.backbone.mean.device
        )


def _fitted(image: Image.Image, longer_side: int) -> Image.Image:
    """`onnx/pre_post.py` does the same inside an exported file."""
    factor = longer_side / max(image.size)
    width, height = (max(1, round(side * factor)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


def _scale(view: Image.Image, image: Image.Image) -> np.ndarray:
    return np.array(view.size * 2) / (image.size * 2)


def _in_pixels(found: ScoredBoxes, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes, scores = (part[found.valid].cpu().double().numpy() for part in found[:2])
    return boxes / scale, scores


def _likeliest(values: tuple[str, ...], chances: Tensor) -> Labels:
    scores, best = chances.cpu().double().max(dim=1)
    return Labels(np.array(values)[best.numpy()], scores.numpy())

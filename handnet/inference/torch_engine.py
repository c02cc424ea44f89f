"""Running a model folder with PyTorch."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from handnet.errors import HandnetError, one_line
from handnet.inference.merging import merged, weighted_by_size
from handnet.inference.views import View, views_of
from handnet.models.backbones.fuse_bn import fold_once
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
        views = views_of(image, settings, image_size)
        results = [self._find_in(view, proposal_count) for view in views]
        if not settings.coarse_size:
            return results[0]
        hands = []
        for view, (found, _), is_coarse in zip(views, results, (False, True), strict=True):
            boxes = found.boxes * view.scale
            hands.append(replace(found, scores=weighted_by_size(boxes, found.scores, is_coarse)))
        proposals = [each for _, each in results if each is not None]
        best = Detections.concatenate(proposals).best(proposal_count) if proposals else None
        return merged(hands, settings.nms).best(settings.max_hands), best

    @torch.inference_mode()
    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        view = views_of(image, self.config.detection)[0]
        pixels = view.pixels.to(self._device)
        scaled = torch.tensor(boxes * view.scale, dtype=torch.float, device=pixels.device)
        real, fake = (
            (patches * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
            for patches in self.model.detector.reconstruct(pixels, scaled[None])
        )
        return real, fake

    def _find_in(self, view: View, proposal_count: int) -> tuple[Detections, Detections | None]:
        pixels, size, scale = view.pixels.to(self._device), view.size.to(self._device), view.scale
        hands, chances, rectangles, proposals = self.model.detector.detect(
            pixels, size, proposal_count
        )
        labels = {
            name: _likeliest(values, chances[name][hands.valid])
            for name, values in self.config.attributes.items()
        }
        corners = None if rectangles is None else rectangles[hands.valid].cpu().double().numpy()
        has_headings = self.config.orientation == "heading"
        found = Detections(*_in_pixels(hands, scale), labels, corners, has_headings)
        return found, Detections(*_in_pixels(proposals, scale)) if proposals else None

    @property
    def _device(self) -> torch.device:
        return self.model.detector.backbone.mean.device


def _in_pixels(found: ScoredBoxes, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes, scores = (part[found.valid].cpu().double().numpy() for part in found[:2])
    return boxes / scale, scores


def _likeliest(values: tuple[str, ...], chances: Tensor) -> Labels:
    scores, best = chances.cpu().double().max(dim=1)
    return Labels(np.array(values)[best.numpy()], scores.numpy())

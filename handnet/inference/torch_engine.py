"""Running a model folder with PyTorch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from handnet.errors import HandnetError, one_line
from handnet.images import ImageLike, load_image
from handnet.inference.engine import Engine, Found
from handnet.inference.graphed import GraphedDetector
from handnet.inference.merging import merged, weighted_by_size
from handnet.inference.views import View, views_of
from handnet.models.backbones.fuse_bn import fold_once
from handnet.models.hand_model import HandModel
from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import ScoredBoxes
from handnet.structures import Detections, Labels
from handnet.utils.devices import best_device
from handnet.utils.memory import keep_freed_memory

DECODERS, PICTURES_AT_ONCE, PIXELS_PER_BATCH = 8, 128, 4_000_000


class TorchEngine(Engine):
    def __init__(self, model: HandModel) -> None:
        self.model, self.graphed = model.eval(), GraphedDetector(model.detector)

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
    def config(self) -> ModelConfig:  # type: ignore[override]
        return self.model.config

    def find(self, image: Image.Image, proposal_count: int, image_size: int | None = None) -> Found:
        views = views_of(image, self.config.detection, image_size)
        return self._find_in_pictures([views], proposal_count)[0]

    def find_each(
        self, images: Iterable[ImageLike], proposal_count: int, image_size: int | None = None
    ) -> Iterator[Found]:
        """A GPU gets them in batches, while threads decode the next. A CPU gains nothing by it."""
        if self._device.type == "cpu":
            yield from super().find_each(images, proposal_count, image_size)
            return

        def prepare(image: ImageLike) -> list[View]:
            return views_of(load_image(image), self.config.detection, image_size)

        with ThreadPoolExecutor(DECODERS) as pool:
            waiting = (pool.submit(prepare, image) for image in images)
            following = [*islice(waiting, PICTURES_AT_ONCE)]
            while current := following:
                following = [*islice(waiting, PICTURES_AT_ONCE)]
                yield from self._find_in_pictures([v.result() for v in current], proposal_count)

    def _find_in_pictures(self, pictures: list[list[View]], proposal_count: int) -> list[Found]:
        """Only views of one shape share a batch, since more padding would change their boxes."""
        by_shape, found = defaultdict(list), dict[int, Found]()
        for view in chain(*pictures):
            by_shape[view.pixels.shape].append(view)
        for shape, views in by_shape.items():
            size = max(1, PIXELS_PER_BATCH // (shape[2] * shape[3]))
            for batch in (views[start : start + size] for start in range(0, len(views), size)):
                found |= dict(
                    zip(map(id, batch), self._find_in(batch, proposal_count), strict=True)
                )
        return [
            self._merged(views, [found[id(view)] for view in views], proposal_count)
            for views in pictures
        ]

    def _merged(self, views: list[View], results: list[Found], proposal_count: int) -> Found:
        if not (settings := self.config.detection).coarse_size:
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

    @torch.inference_mode()
    def _find_in(self, views: list[View], proposal_count: int) -> Iterator[Found]:
        pixels = torch.cat([view.pixels for view in views]).to(self._device)
        sizes = torch.stack([view.size for view in views])[:, None].to(self._device)
        is_launch_bound = pixels.is_cuda and len(views) == 1 and not torch.is_autocast_enabled()
        detect = self.graphed if is_launch_bound else self.model.detector.detect
        predictions = detect(pixels, sizes, proposal_count)
        hands, chances, rectangles, proposals = predictions.to_cpu()
        for row, view in enumerate(views):
            valid = hands.valid[row]
            labels = {
                name: _likeliest(values, chances[name][row, valid])
                for name, values in self.config.attributes.items()
            }
            corners = None if rectangles is None else rectangles[row, valid].double().numpy()
            yield (
                Detections(
                    *_in_pixels(hands, row, view), labels, corners, self.config.has_headings
                ),
                Detections(*_in_pixels(proposals, row, view)) if proposals else None,
            )

    @property
    def _device(self) -> torch.device:
        return self.model.detector.backbone.mean.device


def _in_pixels(found: ScoredBoxes, row: int, view: View) -> tuple[np.ndarray, np.ndarray]:
    boxes, scores = (part[row, found.valid[row]].double().numpy() for part in found[:2])
    return boxes / view.scale, scores


def _likeliest(values: tuple[str, ...], chances: Tensor) -> Labels:
    scores, best = chances.double().max(dim=1)
    return Labels(np.array(values)[best.numpy()], scores.numpy())

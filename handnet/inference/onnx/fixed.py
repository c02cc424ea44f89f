"""A graph for one size of image, with static shapes and no NMS, as accelerators' runtimes need."""

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handnet.inference.onnx.tracing import join_views, trace
from handnet.inference.views import padded
from handnet.models.hand_model import HandModel
from handnet.rectangles import placed_on


class FixedSize(nn.Module):
    """The image is the fine view itself. The coarse one is pooled from it by a whole factor."""

    def __init__(self, model: HandModel) -> None:
        super().__init__()
        self.detector, self.config = model.detector, model.config

    @property
    def output_names(self) -> list[str]:
        names = ["boxes", "scores", *(f"{name}_scores" for name in self.config.attributes)]
        return [*names, "corners"] if self.config.orientation else names

    def forward(self, image: Tensor) -> list[Tensor]:
        fine, settings = image.float().permute(2, 0, 1)[None], self.config.detection
        _, boxes, scores, *rest = outputs = self._find_in(fine)
        if settings.coarse_size:
            factor = min(
                *image.shape[:2], max(1, round(max(image.shape[:2]) / settings.coarse_size))
            )
            coarse = self._find_in(F.avg_pool2d(fine, factor))
            coarse[0] = outputs[0] / factor  # the pooling drops what is left over
            boxes, scores, *rest = join_views((*outputs, *coarse), settings.nms)
        if self.config.orientation:
            rest[-1] = placed_on(boxes, rest[-1])
        return [boxes, scores.clamp(min=0), *rest]

    def _find_in(self, view: Tensor) -> list[Tensor]:
        height, width = view.shape[2:]
        size = view.new_tensor([width, height] * 2)
        hands, chances, rectangles, _ = self.detector.detect_without_nms(padded(view), size)
        columns = hands.boxes, hands.scores, *chances.values(), rectangles
        return [size, *(column[0] for column in columns if column is not None)]


def trace_fixed_size(network: FixedSize, size: tuple[int, int]) -> onnx.ModelProto:
    network(image := torch.zeros(*size[::-1], 3, dtype=torch.uint8))  # tracing hides our errors
    return trace(network, [image], input_names=["image"], output_names=network.output_names)

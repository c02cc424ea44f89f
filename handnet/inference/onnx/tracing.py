"""From PyTorch's modules to ONNX graphs."""

import io
import logging
import warnings
from contextlib import redirect_stderr
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from handnet.config.settings import DetectionSettings
from handnet.errors import HandnetError
from handnet.inference.merging import survivors, weighted_by_size
from handnet.inference.onnx.pre_post import OPSET
from handnet.models.backbones.timm_backbone import SIZE_MULTIPLE
from handnet.models.hand_model import HandModel

logging.getLogger("torch.onnx").setLevel(logging.ERROR)


class _Network(nn.Module):
    """One padded image to a fixed number of rows. Those that hold no hand score -inf."""

    def __init__(self, model: HandModel) -> None:
        super().__init__()
        self.detector = model.detector

    def forward(self, pixels: Tensor, size: Tensor) -> list[Tensor]:
        hands, chances, rectangles, _ = self.detector.detect(pixels, size)
        columns = [part for values in chances.values() for part in values[0].max(dim=1)]
        columns += [] if rectangles is None else [rectangles[0]]
        return [hands.boxes[0], hands.scores[0], *columns]


class _Merge(nn.Module):
    """From each view's size and `_Network`'s outputs, to such outputs in the fine view's pixels."""

    def __init__(self, settings: DetectionSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        boxes, scores, *rest = join_views(inputs, self.settings.nms)
        scores, best = scores.topk(min(self.settings.max_hands, len(scores)))
        return [boxes[best], scores, *(column[best] for column in rest)]


def join_views(inputs: tuple[Tensor, ...], nms: float) -> list[Tensor]:
    """From size, boxes, scores and other columns, fine then coarse. A beaten row scores -inf."""
    half, views = len(inputs) // 2, []
    for number, (size, boxes, scores, *rest) in enumerate((inputs[:half], inputs[half:])):
        weighted = weighted_by_size(boxes, scores, is_coarse=bool(number))
        views.append([torch.full_like(scores, number), boxes / size * inputs[0], weighted, *rest])
    numbers, boxes, scores, *rest = (torch.cat(pair) for pair in zip(*views, strict=True))
    return [boxes, scores.where(survivors(boxes, scores, numbers, nms), -torch.inf), *rest]


def trace_any_size(model: HandModel) -> tuple[onnx.ModelProto, onnx.ModelProto | None]:
    """The network, and the merging of its two views if it has those."""
    rows, columns = (SIZE_MULTIPLE * torch.export.Dim(n, max=128) for n in ("rows", "columns"))
    # Several windows each way, since tracing takes a count of 1 for a constant.
    window = model.config.model.window or model.config.detection.se_window or 0
    height, width = (side + window for side in (160, 224))
    pixels = torch.zeros(1, 3, height, width)
    size = torch.tensor([width, height] * 2, dtype=torch.float)
    network, settings = _Network(model), model.config.detection
    try:
        graph = trace(network, [pixels, size], dynamic_shapes=({2: rows, 3: columns}, None))
    except torch.onnx.OnnxExporterError as error:
        backbone, cause = model.config.model.backbone, str(error.__cause__).partition("\n")[0]
        raise HandnetError(f"PyTorch cannot export {backbone} for all sizes: {cause}") from error
    if not settings.coarse_size:
        return graph, None
    views = [tensor.clone() for tensor in [size, *network(pixels, size)] * 2]
    return graph, trace(_Merge(settings), views)


def trace(module: nn.Module, example: list[Tensor], **options: Any) -> onnx.ModelProto:
    module = module.eval().requires_grad_(False)
    for layer in module.modules():
        if hasattr(layer, "inplace"):  # the exporter takes a fifth longer to undo those
            vars(layer)["inplace"] = False
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            module, tuple(example), opset_version=OPSET, verbose=False, **options
        )
    assert program is not None
    graph = (traced := program.model_proto).graph
    for part in (graph, *graph.node, *graph.initializer, *graph.value_info):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    return traced

"""Writing a model as one ONNX file, which is checked against PyTorch before it appears."""

import io
import logging
import warnings
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from handnet.config.settings import DetectionSettings
from handnet.data.synthetic.scenes import Role, draw_scene
from handnet.errors import HandnetError, one_line
from handnet.images import load_image
from handnet.inference.merging import survivors, weighted_by_size
from handnet.inference.onnx import engine, pre_post
from handnet.inference.torch_engine import TorchEngine
from handnet.models.backbones.timm_backbone import SIZE_MULTIPLE
from handnet.models.hand_model import HandModel
from handnet.structures import Detections, box_ious
from handnet.utils.files import replacing

# Width, height and drawn hands: landscape, portrait, none, many, and a strip.
TRIALS = ((640, 480, 2), (360, 641, 2), (333, 333, 0), (1280, 720, 12), (900, 40, 0))
REPEATS = 4  # a sure model finds so few hands in five scenes that two tipped ones would fail it
COMPARED = 10  # of each image's detections, from the best
# Rounding can tip which of two nearly equal boxes wins NMS.
MIN_AGREEMENT, MIN_IOU, MAX_SCORE_GAP = 0.9, 0.95, 0.01

logging.getLogger("torch.onnx").setLevel(logging.ERROR)


class _Network(nn.Module):
    """One padded image to a fixed number of rows. Those that hold no hand score -inf."""

    def __init__(self, model: HandModel) -> None:
        super().__init__()
        self.detector = model.detector

    def forward(self, pixels: Tensor, size: Tensor) -> list[Tensor]:
        hands, chances, _ = self.detector.detect(pixels, size)
        likeliest = (part for values in chances.values() for part in values[0].max(dim=1))
        return [hands.boxes[0], hands.scores[0], *likeliest]


class _Merge(nn.Module):
    """From each view's size and `_Network`'s outputs, to such outputs in the fine view's pixels."""

    def __init__(self, settings: DetectionSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        half, views = len(inputs) // 2, []
        for number, (size, boxes, scores, *rest) in enumerate((inputs[:half], inputs[half:])):
            weighted = weighted_by_size(boxes, scores, is_coarse=bool(number))
            views.append(
                [torch.full_like(scores, number), boxes / size * inputs[0], weighted, *rest]
            )
        numbers, boxes, scores, *rest = (torch.cat(pair) for pair in zip(*views, strict=True))
        scores = scores.where(survivors(boxes, scores, numbers, self.settings.nms), -torch.inf)
        scores, best = scores.topk(min(self.settings.max_hands, len(scores)))
        return [boxes[best], scores, *(column[best] for column in rest)]


def export_onnx(model: HandModel, path: Path) -> float:
    """Returns the fraction of PyTorch's best detections on drawn scenes that the file repeats."""
    exported = pre_post.assemble(*_trace(model), model.config)
    config = model.config.model_copy(update={"decoder": False, "discriminator": False})
    metadata = {
        engine.VERSION_KEY: str(engine.FORMAT_VERSION),
        engine.CONFIG_KEY: config.model_dump_json(),
    }
    onnx.helper.set_model_props(exported, metadata)
    content, ending = exported.SerializeToString(), onnx.ModelProto()
    onnx.helper.set_model_props(ending, {engine.DIGEST_KEY: engine.stamp(content)})
    with replacing(path) as draft:
        draft.write_bytes(content + ending.SerializeToString())  # protobuf reads both as one
        share = agreement(TorchEngine(model), engine.OnnxEngine(draft, "cpu"))
        if share < MIN_AGREEMENT:
            raise HandnetError(f"the export repeats only {share:.0%} of PyTorch's detections")
    return share


def _trace(model: HandModel) -> tuple[onnx.GraphProto, onnx.GraphProto | None]:
    """The network, and the merging of its two views if it has those."""
    rows, columns = (SIZE_MULTIPLE * torch.export.Dim(n, max=128) for n in ("rows", "columns"))
    # Several windows each way, since tracing takes a count of 1 for a constant.
    height, width = (side + (model.config.model.window or 0) for side in (160, 224))
    pixels = torch.zeros(1, 3, height, width, dtype=torch.uint8)
    size = torch.tensor([width, height] * 2, dtype=torch.float)
    network, settings = _Network(model).eval().requires_grad_(False), model.config.detection
    try:
        graph = _graph_of(network, [pixels, size], ({2: rows, 3: columns}, None))
    except torch.onnx.OnnxExporterError as error:
        backbone, cause = model.config.model.backbone, str(error.__cause__).partition("\n")[0]
        raise HandnetError(f"PyTorch cannot export {backbone} for all sizes: {cause}") from error
    if not settings.coarse_size:
        return graph, None
    views = [tensor.clone() for tensor in [size, *network(pixels, size)] * 2]
    return graph, _graph_of(_Merge(settings).eval(), views)


def _graph_of(module: nn.Module, example: list[Tensor], shapes: Any = None) -> onnx.GraphProto:
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            module,
            tuple(example),
            opset_version=pre_post.OPSET,
            dynamic_shapes=shapes,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto.graph
    for part in (*graph.node, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    return graph


def agreement(original: TorchEngine, exported: engine.OnnxEngine) -> float:
    """What either finds in the trial scenes, the other must find too."""
    random, repeated = np.random.default_rng(0), []
    for width, height, count in TRIALS * REPEATS:
        roles = [Role(("left", "right")[n % 2]) for n in range(count)]
        scene = load_image(draw_scene((width, height), roles, (60, 140), random)[0])
        try:
            first, second = (each.find(scene, 0)[0] for each in (original, exported))
        except Exception as error:  # ONNX Runtime's share no base class
            raise HandnetError(
                f"the export fails on {width}×{height} pixels: {one_line(error)}"
            ) from error
        repeated += [*_is_repeated(first, second), *_is_repeated(second, first)]
    return float(np.mean(repeated))


def _is_repeated(found: Detections, other: Detections) -> np.ndarray:
    # Which boxes trail with a score near 0 turns on a single grey level of the resized image.
    count = np.clip((found.scores > MAX_SCORE_GAP).sum(), 1, COMPARED)
    best = found.select(np.arange(len(found))[:count])
    alike = box_ious(best.boxes, other.boxes) >= MIN_IOU
    alike &= abs(best.scores[:, None] - other.scores) <= MAX_SCORE_GAP
    for name, (values, scores) in best.attributes.items():
        theirs = other.attributes[name]
        alike &= values[:, None] == theirs.values
        alike &= abs(scores[:, None] - theirs.scores) <= MAX_SCORE_GAP
    return alike.sum(axis=1) > 0

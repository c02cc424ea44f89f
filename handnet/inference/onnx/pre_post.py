"""The part of an exported graph that lies around the network: from any image, to its hands.

It is written in ONNX itself, because `torch.export` cannot trace sizes that follow from rounding.
"""

import copy

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper, parser

from handnet.inference.onnx.engine import IMAGE_SIZE
from handnet.models.backbones.timm_backbone import SIZE_MULTIPLE
from handnet.models.model_config import ModelConfig

OPSET = 18  # the first whose Resize averages as Pillow's does
LOCAL = "handnet"  # the domain of functions, all of which are inlined
_OPSETS = [helper.make_opsetid("", OPSET)]

_FIT = """
<domain: "handnet", opset_import: ["": 18]>
fit (picture, longer_side) => (resized, pixels, size) {
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_ints = [1]> ()
    three = Constant <value_ints = [3]> ()
    xyxy = Constant <value_ints = [1, 0, 1, 0]> ()
    multiple = Constant <value_ints = [MULTIPLE]> ()
    sides = Shape <start = 1, end = 3> (picture)
    given = Cast <to = 11> (sides)
    longer = ReduceMax (given)
    factor = Div (longer_side, longer)
    exact = Mul (given, factor)
    rounded = Round (exact)
    whole = Cast <to = 7> (rounded)
    fitted = Max (whole, one)
    shape = Concat <axis = 0> (one, fitted, three)
    resized = Resize <mode = "linear", antialias = 1, exclude_outside = 1> (picture, "", "", shape)
    planes = Transpose <perm = [0, 3, 1, 2]> (resized)
    negated = Neg (fitted)
    missing = Mod (negated, multiple)
    pads = Concat <axis = 0> (zero, zero, zero, zero, zero, zero, missing)
    pixels = Pad (planes, pads)
    fitted_xyxy = Gather (fitted, xyxy)
    size = Cast <to = 1> (fitted_xyxy)
}
""".replace("MULTIPLE", str(SIZE_MULTIPLE))
_BEFORE = """
before (uint8[height, width, 3] image, optional(float[1]) threshold) => () {
    _batch = Unsqueeze (image, _zero)
    _sides = Shape <end = 2> (image)
    _sides_xyxy = Gather (_sides, _xyxy)
    _own_size = Cast <to = 1> (_sides_xyxy)
    _resized, _pixels, _size = handnet.fit (_batch, _image_size)
}
"""
_COARSE = """
coarse () => () {
    _coarse_resized, _coarse_pixels, _coarse_xyxy = handnet.fit (_resized, _coarse_size)
}
"""
_AFTER = """
after () => (float[hands, 4] boxes, float[hands] scores) {
    _is_given = OptionalHasElement (threshold)
    _threshold = If (_is_given) <
        then_branch = given () => (float[1] _theirs) { _theirs = OptionalGetElement (threshold) },
        else_branch = absent () => (float[1] _ours) { _ours = Identity (_default_threshold) }
    >
    _kept = GreaterOrEqual (_scores, _threshold)
    _shares = Div (_boxes, _size)
    _own_boxes = Mul (_shares, _own_size)
    boxes = Compress <axis = 0> (_own_boxes, _kept)
    scores = Compress <axis = 0> (_scores, _kept)
}
"""
_ATTRIBUTE = """
attribute () => (string[hands] NAME, float[hands] NAME_score) {
    _NAME_place = Compress <axis = 0> (_NAME_best, _kept)
    NAME = Gather (_NAME_values, _NAME_place)
    NAME_score = Compress <axis = 0> (_NAME_chance, _kept)
}
"""


def _network_outputs(config: ModelConfig) -> list[str]:
    attributes = (f"_{name}_{part}" for name in config.attributes for part in ("chance", "best"))
    return ["_boxes", "_scores", *attributes]


def assemble(
    network: onnx.GraphProto, merge: onnx.GraphProto | None, config: ModelConfig
) -> onnx.ModelProto:
    """`merge` takes the size and the network's outputs for each view, if there are two."""
    texts = [_BEFORE, _AFTER, *(_ATTRIBUTE.replace("NAME", name) for name in config.attributes)]
    before, *after = map(parser.parse_graph, texts)
    constants = {
        "_default_threshold": np.array([config.threshold], np.float32),
        IMAGE_SIZE: np.array([float(config.detection.image_size)]),
        "_xyxy": np.array([1, 0, 1, 0]),
        "_zero": np.array([0]),
    } | {f"_{name}_values": np.array(values, object) for name, values in config.attributes.items()}
    parts, outputs = _Parts(), _network_outputs(config)
    if merge is None:
        middle = [parts.call("network", network, ["_pixels", "_size"], outputs)]
    else:
        constants["_coarse_size"] = np.array([config.detection.coarse_size], float)
        fine, coarse = ([f"{name}_{view}" for name in outputs] for view in ("fine", "coarse"))
        middle = [
            *parser.parse_graph(_COARSE).node,
            parts.call("network", network, ["_pixels", "_size"], fine),
            parts.call("network", network, ["_coarse_pixels", "_coarse_xyxy"], coarse),
            parts.call("merge", merge, ["_size", *fine, "_coarse_xyxy", *coarse], outputs),
        ]
    graph = helper.make_graph(
        [*before.node, *middle, *(node for part in after for node in part.node)],
        "handnet",
        before.input,
        [output for part in after for output in part.output],
        [*parts.weights.values(), *(numpy_helper.from_array(v, n) for n, v in constants.items())],
    )
    model = helper.make_model_gen_version(graph, opset_imports=_OPSETS, producer_name="handnet")
    model.functions.extend([parser.parse_function(_FIT), *parts.functions.values()])
    model.opset_import.append(helper.make_opsetid(LOCAL, 1))
    model = inliner.inline_local_functions(model)
    del model.opset_import[len(_OPSETS) :]
    return model


class _Parts:
    """Traced graphs as functions, so that one is traced once, and its weights are stored once."""

    def __init__(self) -> None:
        self.functions: dict[str, onnx.FunctionProto] = {}
        self.weights: dict[str, onnx.TensorProto] = {}

    def call(
        self, name: str, graph: onnx.GraphProto, inputs: list[str], outputs: list[str]
    ) -> onnx.NodeProto:
        own_inputs = [value.name for value in (*graph.input, *graph.initializer)]
        own_outputs = [value.name for value in graph.output]
        self.functions[name] = helper.make_function(
            LOCAL, name, own_inputs, own_outputs, graph.node, _OPSETS
        )
        weights = {f"{name}.{weight.name}": copy.copy(weight) for weight in graph.initializer}
        for full_name, weight in weights.items():
            weight.name = full_name
        self.weights |= weights
        return helper.make_node(name, [*inputs, *weights], outputs, domain=LOCAL)

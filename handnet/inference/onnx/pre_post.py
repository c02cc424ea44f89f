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
    RESIZE
    negated = Neg (fitted)
    missing = Mod (negated, multiple)
    pads = Concat <axis = 0> (zero, zero, zero, zero, zero, zero, missing)
    pixels = Pad (planes, pads)
    fitted_xyxy = Gather (fitted, xyxy)
    size = Cast <to = 1> (fitted_xyxy)
}
""".replace("MULTIPLE", str(SIZE_MULTIPLE))
_AVERAGED = """
    shape = Concat <axis = 0> (one, fitted, three)
    resized = Resize <mode = "linear", antialias = 1, exclude_outside = 1> (picture, "", "", shape)
    bytes = Transpose <perm = [0, 3, 1, 2]> (resized)
    planes = Cast <to = 1> (bytes)
"""
# In floats, since ONNX Runtime would round bytes down.
_SAMPLED = """
    shape = Concat <axis = 0> (one, three, fitted)
    two = Constant <value_ints = [2]> ()
    axes = Constant <value_ints = [1, 2]> ()
    spare = Div (longer, longer_side)
    times = Cast <to = 7> (spare)
    halved = Div (times, two)
    step = Max (halved, one)
    steps = Concat <axis = 0> (step, step)
    middle = Div (steps, two)
    last = Sub (sides, one)
    starts = Min (middle, last)
    thinned = Slice (picture, starts, sides, axes, steps)
    bytes = Transpose <perm = [0, 3, 1, 2]> (thinned)
    floats = Cast <to = 1> (bytes)
    planes = Resize <mode = "linear"> (floats, "", "", shape)
    resized = Transpose <perm = [0, 2, 3, 1]> (planes)
"""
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
_CORNERS = """
corners () => (float[hands, 4, 2] corners) {
    _relative = Compress <axis = 0> (_rectangles, _kept)
    _box_rows = Unsqueeze (boxes, _one)
    _low, _high = Split <axis = 2, num_outputs = 2> (_box_rows)
    _centres = Mean (_low, _high)
    _extents = Sub (_high, _low)
    _width, _height = Split <axis = 2, num_outputs = 2> (_extents)
    _areas = Mul (_width, _height)
    _units = Sqrt (_areas)
    _offsets = Mul (_relative, _units)
    corners = Add (_centres, _offsets)
}
"""
# ONNX has no atan2. From the wrist's first corner, the last one lies straight ahead.
_ANGLE = """
angle () => (float[hands] angle) {
    _0 = Constant <value_int = 0> ()
    _1 = Constant <value_int = 1> ()
    _3 = Constant <value_int = 3> ()
    _wrist = Gather <axis = 1> (_relative, _0)
    _fingers = Gather <axis = 1> (_relative, _3)
    _backwards = Sub (_wrist, _fingers)
    _left = Gather <axis = 1> (_backwards, _0)
    _up = Gather <axis = 1> (_backwards, _1)
    _slope = Div (_left, _up)
    _radians = Atan (_slope)
    _per_radian = Constant <value_float = -57.29578> ()
    _degrees = Mul (_radians, _per_radian)
    _none = Constant <value_float = 0.0> ()
    _half = Constant <value_float = 180.0> ()
    _full = Constant <value_float = 360.0> ()
    _is_down = Less (_up, _none)
    _base = Where (_is_down, _half, _full)
    _turned = Add (_degrees, _base)
    angle = Mod <fmod = 1> (_turned, _full)
}
"""
_ORIENTATION = {None: [], "rectangle": [_CORNERS], "heading": [_CORNERS, _ANGLE]}


def _network_outputs(config: ModelConfig) -> list[str]:
    attributes = (f"_{name}_{part}" for name in config.attributes for part in ("chance", "best"))
    return ["_boxes", "_scores", *attributes, *["_rectangles"] * bool(config.orientation)]


def assemble(
    network: onnx.ModelProto, merge: onnx.ModelProto | None, config: ModelConfig
) -> onnx.ModelProto:
    """`merge` takes the size and the network's outputs for each view, if there are two."""
    texts = [_BEFORE, _AFTER, *(_ATTRIBUTE.replace("NAME", name) for name in config.attributes)]
    before, *after = map(parser.parse_graph, texts + _ORIENTATION[config.orientation])
    constants: dict[str, np.ndarray] = {
        "_default_threshold": np.array([config.threshold], np.float32),
        IMAGE_SIZE: np.array([float(config.detection.image_size)]),
        "_xyxy": np.array([1, 0, 1, 0]),
        "_zero": np.array([0]),
        "_one": np.array([1]),
    }
    constants |= {
        f"_{n}_values": np.array(values, object) for n, values in config.attributes.items()
    }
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
    fit = parser.parse_function(
        _FIT.replace("RESIZE", _AVERAGED if config.detection.antialias else _SAMPLED)
    )
    model.functions.extend([fit, *parts.functions.values()])
    model.opset_import.append(helper.make_opsetid(LOCAL, 1))
    model = inliner.inline_local_functions(model)
    _remove_unread(model.graph, "_resized")  # ONNX Runtime would compute it all the same
    del model.opset_import[len(_OPSETS) :]
    return model


def _remove_unread(graph: onnx.GraphProto, name: str) -> None:
    if not any(name in node.input for node in graph.node):
        graph.node.remove(next(node for node in graph.node if name in node.output))


class _Parts:
    """Traced graphs as functions, so that one is traced once, and its weights are stored once."""

    def __init__(self) -> None:
        self.functions: dict[str, onnx.FunctionProto] = {}
        self.weights: dict[str, onnx.TensorProto] = {}

    def call(
        self, name: str, traced: onnx.ModelProto, inputs: list[str], outputs: list[str]
    ) -> onnx.NodeProto:
        graph = traced.graph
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

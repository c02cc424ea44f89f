"""8-bit weights and activations for a graph's convolutional part."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from handnet.errors import HandnetError

FEATURE_OPS = {
    "Conv",
    "Relu",
    "Clip",
    "HardSwish",
    "HardSigmoid",
    "Add",
    "Mul",
    "ReduceMean",
    "Resize",
    "MaxPool",
}

Feed = dict[str, np.ndarray]


class _Reader(CalibrationDataReader):
    def __init__(self, feeds: Iterator[Feed]) -> None:
        self.feeds = feeds

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantised(network: onnx.ModelProto, feeds: Iterator[Feed], spared: float) -> onnx.ModelProto:
    """The stem stays in floats, where it is quicker, and so does that fraction of the rest."""
    nodes = _feature_nodes(network.graph)
    starts = [place for place, node in enumerate(nodes) if node.op_type == "Conv"][1:]
    if not starts:
        raise HandnetError("--int8 needs a convolutional backbone, and this model has none")
    nodes = nodes[starts[int(spared * len(starts))] :]
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):  # it surveys -inf too
        onnx.save(network, path := Path(scratch, "network.onnx"))
        logging.disable(logging.WARNING)  # it advises through the root logger
        try:
            quantize_static(
                path,
                path,
                _Reader(feeds),
                nodes_to_quantize=[node.name for node in nodes],
                per_channel=True,
                reduce_range=True,  # else sums overflow on x86 CPUs without VNNI
                activation_type=QuantType.QUInt8,
                calibration_providers=["CPUExecutionProvider"],
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(path)


def _feature_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those before some convolution. Scores and coordinates need more than 256 steps."""
    features: set[str] = set()
    reached = []
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in FEATURE_OPS and features & {*node.input}):
            features.update(node.output)
            reached.append(node)
    needed: set[str] = set()
    chosen = []
    for node in reversed(reached):
        is_needed = bool(needed & {*node.output})
        chosen += [node] * is_needed
        if is_needed or node.op_type == "Conv":
            needed.update(node.input)
    return chosen[::-1]

"""An export of fixed size in OpenVINO, against ONNX Runtime. It needs `pip install openvino`."""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np

from handnet.images import load_image
from handnet.inference.onnx.agreement import is_repeated
from handnet.inference.onnx.engine import OnnxEngine
from handnet.inference.onnx.outside_nms import find_at_fixed_size


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.openvino_check", description=__doc__)
    parser.add_argument("model", type=Path, help="from `handnet export --fixed`")
    parser.add_argument("images", nargs="+", type=Path)
    given = parser.parse_args()
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it sends none
    import openvino

    threads = len(os.sched_getaffinity(0))
    reference = OnnxEngine(given.model, "cpu", threads)
    if not (size := reference.fixed_size):
        parser.error("the model takes any size; export it with --fixed")
    options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.compile_model(given.model, "CPU", options)

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        return list(compiled(pixels).values())

    repeated, seconds = [], np.zeros(2)
    for image in map(load_image, given.images):
        started = time.perf_counter()
        expected = reference.find(image, 0)[0]
        between = time.perf_counter()
        found = find_at_fixed_size(run, size, reference.config, image)
        seconds += between - started, time.perf_counter() - between
        repeated += [*is_repeated(expected, found), *is_repeated(found, expected)]
    ort, vino = 1000 * seconds / len(given.images)
    print(f"{np.mean(repeated):.1%} agree. ONNX Runtime {ort:.1f} ms, OpenVINO {vino:.1f} ms")


if __name__ == "__main__":
    main()

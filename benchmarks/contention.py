"""Detection in PyTorch on idle cores and beside a busy process, by how long its threads spin."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

from benchmarks.measuring import median_seconds

DETECT_FOR_EACH_LINE = """
import sys, numpy, handnet
detector = handnet.HandDetector.load(sys.argv[1], "cpu")
image = numpy.random.default_rng(0).integers(0, 256, (480, 640, 3), numpy.uint8)
for _ in sys.stdin:
    print(len(detector(image)), flush=True)
"""


def python(stack: ExitStack, *code: str, **variables: str) -> subprocess.Popen[bytes]:
    command, pipe = [sys.executable, "-c", *code], subprocess.PIPE
    process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, env=os.environ | variables)
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def detection_by(process: subprocess.Popen[bytes]) -> Callable[[int], int]:
    def detect(_: int) -> int:
        assert process.stdin and process.stdout
        process.stdin.write(b"\n")
        return int(process.stdout.readline())

    return detect


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.contention", description=__doc__)
    parser.add_argument("model")
    parser.add_argument("spins", nargs="+", help="values of GOMP_SPINCOUNT; PyTorch's is 300000")
    given = parser.parse_args()
    with ExitStack() as stack:
        tasks = {
            n: detection_by(python(stack, DETECT_FOR_EACH_LINE, given.model, GOMP_SPINCOUNT=n))
            for n in given.spins
        }
        idle = median_seconds(tasks, rounds=100)
        python(stack, "while True: pass")
        busy = median_seconds(tasks, rounds=15)
    for n in given.spins:
        print(
            f"{n} spins: {1000 * idle[n]:.0f} ms idle, {1000 * busy[n]:.0f} ms beside the process"
        )


if __name__ == "__main__":
    main()

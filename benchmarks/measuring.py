"""Clocks and memory gauges."""

import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping

MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


def median_seconds[K](
    tasks: Mapping[K, Callable[[int], object]], rounds: int, warmup: int = 3
) -> dict[K, float]:
    """Tasks take turns, so that a machine's changing speed hits all alike. Each gets the round."""
    seconds: dict[K, list[float]] = {name: [] for name in tasks}
    for number in range(warmup + rounds):
        for name, task in tasks.items():
            started = time.perf_counter()
            task(number)
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(own[warmup:]) for name, own in seconds.items()}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB


def run_handnet(*arguments: str) -> tuple[float, float]:
    """A command's seconds, and its megabytes at the peak."""
    command = [sys.executable, "-c", "from handnet.cli import main; main()", *arguments]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"handnet {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / MAXRSS_PER_MB

"""Time and peak memory of `handnet convert`, on generated YOLO datasets of growing size."""

import io
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

CASES = ((5_000, (320, 240)), (50_000, (320, 240)), (5_000, (1280, 960)))  # images, and their size
PICTURES = 500  # encoding each image anew would take longer than converting it


def write_dataset(root: Path, count: int, size: tuple[int, int]) -> None:
    random, pictures = np.random.default_rng(0), []
    for _ in range(PICTURES):
        patches, content = (
            Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8)),
            io.BytesIO(),
        )
        patches.resize(size).save(content, "JPEG")
        pictures.append(content.getvalue())
    for folder in ("images", "labels"):
        (root / folder).mkdir(parents=True)
    for number in range(count):
        (root / f"images/{number}.jpg").write_bytes(pictures[number % PICTURES])
        (root / f"labels/{number}.txt").write_text("0 0.3 0.3 0.2 0.2\n0 0.7 0.6 0.2 0.3\n")


def convert(source: Path, out: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    command = [sys.executable, "-c", "from handnet.cli import main; main()", "convert", source, out]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit("the conversion failed")
    return time.perf_counter() - started, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def main() -> None:
    for count, size in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch, "generated"), count, size)
            seconds, megabytes = convert(Path(scratch, "generated"), Path(scratch, "out"))
        print(
            f"{count:,} images of {size[0]}×{size[1]}: {seconds:.1f} s, {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""Time and peak memory of `handnet convert`, on generated YOLO datasets of growing size."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import run_handnet

CASES = ((5_000, (320, 240)), (50_000, (320, 240)), (5_000, (1280, 960)))  # images, and their size


def write_dataset(root: Path, numbers: range, size: tuple[int, int]) -> None:
    """No two pictures are alike."""
    for folder in ("images", "labels"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        patches = np.random.default_rng(number).integers(0, 256, (6, 8, 3), np.uint8)
        picture = Image.fromarray(patches).resize(size, Image.Resampling.BILINEAR)
        picture.save(root / f"images/{number}.jpg")
        (root / f"labels/{number}.txt").write_text("0 0.3 0.3 0.2 0.2\n0 0.7 0.6 0.2 0.3\n")


def main() -> None:
    for count, size in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch, "generated"), range(count), size)
            seconds, megabytes = run_handnet("convert", f"{scratch}/generated", f"{scratch}/out")
        print(
            f"{count:,} images of {size[0]}×{size[1]}: {seconds:.1f} s, {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()

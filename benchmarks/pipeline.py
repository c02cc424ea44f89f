"""Time `dvc repro` on generated images: the first conversion, an idle run, and 100 more images.

usage: python -m benchmarks.pipeline NEW_FOLDER IMAGES [--release CHECKOUT]
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.conversion import write_dataset
from benchmarks.measuring import MAXRSS_PER_MB

SIZE = (96, 72)
HELD_OUT = 20  # for each of val and test, so that scoring takes no time
SETTINGS = (
    "finetune.source=data/generated",
    "finetune.start=backbone",
    "finetune.epochs=1",
    "finetune.crops_per_epoch=16",
    "compute.device=cpu",
    "compute.workers=1",
)
HANDNET = (sys.executable, "-c", "from handnet.cli import main; main()")
CONVERT = ("dvc", "repro", "convert-finetune")


def run(*command: str) -> tuple[float, float]:
    """Its seconds, and the megabytes of its largest process."""
    started = time.perf_counter()
    with Path("log.txt").open("a") as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed; see {Path('log.txt').resolve()}")
    return time.perf_counter() - started, usage.ru_maxrss / MAXRSS_PER_MB


def report(name: str, *runs: tuple[float, float]) -> None:
    seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("images", type=int)
    parser.add_argument("--release", type=Path, help="measure this checkout's handnet")
    given = parser.parse_args()
    if given.release:
        os.environ["PYTHONPATH"] = str(given.release.resolve())
    given.folder.mkdir(parents=True)
    os.chdir(given.folder)
    os.environ["DVC_SITE_CACHE_DIR"] = str(Path(".dvc/tmp/site").resolve())
    run(*HANDNET, "init", ".")
    run(*HANDNET, "preset", "demo", *SETTINGS)

    source, count = Path("data/generated"), given.images
    write_dataset(source / "val", range(HELD_OUT), SIZE)
    write_dataset(source / "test", range(HELD_OUT, 2 * HELD_OUT), SIZE)
    write_dataset(source / "train", range(2 * HELD_OUT, count), SIZE)
    report(f"First conversion of {count:,} generated images", run(*CONVERT))
    report("Training, scoring and registering", run("dvc", "repro"))
    report("Idle, the median of 3", *(run("dvc", "repro") for _ in range(3)))
    write_dataset(source / "train", range(count, count + 100), SIZE)
    report("Conversion with 100 more", run(*CONVERT))


if __name__ == "__main__":
    main()

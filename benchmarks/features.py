"""Seconds and peak memory of every feature, from a new process, on a small and a large dataset."""

import argparse
import base64
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import psutil
import requests

from benchmarks.measuring import MAXRSS_PER_MB
from handnet.images import IMAGE_SUFFIXES
from handnet.utils.files import list_files
from handnet.visualization.tables import text_table

HANDNET = ("-c", "from handnet.cli import main; main()")
IN_PYTHON = "import sys, handnet; handnet.HandDetector.load(sys.argv[1])(sys.argv[2:])"
SHORT = ("finetune.name=timed", "finetune.epochs=1", "finetune.crops_per_epoch=160")
IMAGES = {"small": 1, "large": 200}
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}


def timed(*arguments: str | Path) -> str:
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *arguments], stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return _cell(time.perf_counter() - started, usage.ru_maxrss / MAXRSS_PER_MB)


def _cell(seconds: float, megabytes: float) -> str:
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


@contextmanager
def served(model: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = f"-m mlflow models serve -m {model} --env-manager local -p {port}".split()
    quiet = subprocess.DEVNULL
    server = psutil.Popen([sys.executable, *command], stdout=quiet, stderr=quiet)
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"http://127.0.0.1:{port}/ping", timeout=120)
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/invocations", server
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()


def timed_requests(images: list[Path]) -> str:
    """With the server's start, and the memory of all its processes at the end."""
    started = time.perf_counter()
    with served("models:/timed/1") as (address, server):
        for image in images:
            rows = [{"image": base64.b64encode(image.read_bytes()).decode()}]
            requests.post(address, json={"dataframe_records": rows}, timeout=120).raise_for_status()
        family = server, *server.children(recursive=True)
        return _cell(
            time.perf_counter() - started, sum(p.memory_info().rss for p in family) / 2**20
        )


def measure(model: Path, source: Path, count: int) -> Iterator[tuple[str, str]]:
    images = [path for path in list_files(source) if path.suffix.lower() in IMAGE_SUFFIXES][:count]
    commands: dict[str, list[str | Path]] = {
        "--help": [],
        "check": [source],
        "convert": [source, "converted"],
        "convert --to yolo": [source, "exported"],
        "train": [source, "--out", "trained", f"finetune.start={model}", *SHORT],
        "evaluate": [source, model],
        "pull": ["timed", "pulled"],
        "export": [model, "hands.onnx"],
        "label": [model, *images, "--out", "labelled"],
    }
    for name, arguments in commands.items():
        yield f"`{name}`", timed(*HANDNET, *name.split(), *arguments)
    for engine, saved in (("PyTorch", model), ("ONNX", Path("hands.onnx"))):
        yield f"`detect`, {engine}", timed(*HANDNET, "detect", saved, *images)
        yield f"`HandDetector`, {engine}", timed("-c", IN_PYTHON, saved, *images)
    yield "The served model", timed_requests(images)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.features", description=__doc__)
    for name in ("model", *IMAGES):
        parser.add_argument(name, type=lambda text: Path(text).resolve(), help="a folder")
    given, rows = parser.parse_args(), dict[str, list[str]]()
    os.environ.update(OFFLINE)
    for size, count in IMAGES.items():
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for feature, cell in measure(given.model, getattr(given, size), count):
                print(f"{feature}, {size}: {cell}", file=sys.stderr, flush=True)
                rows.setdefault(feature, [feature]).append(cell)
    print(text_table(["", *IMAGES], [*rows.values()], markdown=True, padded=False))


if __name__ == "__main__":
    main()

"""What Ray Train and MLflow, waiting for data and a second worker cost the `paper-cpu` preset."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import torch

from benchmarks.measuring import peak_megabytes
from handnet.config.editing import write_params
from handnet.config.presets import preset_settings
from handnet.config.settings import Settings
from handnet.data.attributes import learnable_attributes
from handnet.data.autoconfig import fit_recipe
from handnet.data.dataset import read_dataset, write_dataset
from handnet.training.hardware import Hardware
from handnet.training.history import (
    HISTORY_FILE,
    Record,
    decode_history,
    encode_history,
    validations,
)
from handnet.training.initial_weights import initial_model
from handnet.training.loop import Trainer
from handnet.utils.memory import keep_freed_memory
from handnet.workflow.project import create_project

EPOCHS, CROPS = 3, 400  # the first epoch warms up
FEW_IMAGES, VALIDATION_IMAGES = 400, 10


def bare_worker(rank: int, workers: int, settings: Settings, data: Path, out: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    keep_freed_memory()
    store = torch.distributed.FileStore(str(out / "store"), workers)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=workers)
    dataset = read_dataset(data)
    recipe = fit_recipe(settings.finetune, dataset.splits["train"])
    model = initial_model(
        settings.model, recipe, learnable_attributes(dataset.splits["train"], recipe), 0
    )
    loaders = 0 if settings.compute.loader_workers == "auto" else settings.compute.loader_workers
    hardware = Hardware.of(torch.device("cpu"), loaders, settings.compute)
    history = [
        replace(record, metrics=record.metrics | {"megabytes": peak_megabytes()})
        for record in Trainer(model, dataset, recipe, 0, hardware).run()
    ]
    if rank == 0:
        (out / HISTORY_FILE).write_bytes(encode_history(history))


def bare(data: Path, workers: int, *overrides: str) -> list[Record]:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = workers, _settings(data, *overrides), data, Path(scratch)
        torch.multiprocessing.spawn(bare_worker, arguments, workers)
        return decode_history(Path(scratch, HISTORY_FILE).read_bytes())


def through_the_pipeline(data: Path, workers: int) -> list[Record]:
    with tempfile.TemporaryDirectory() as scratch:
        create_project(project := Path(scratch))
        write_params(project / "params.yaml", _settings(data, f"compute.workers={workers}"))
        command = [sys.executable, "-m", "dvc", "repro", "train-finetune"]
        subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
        return decode_history((project / "outputs/finetune/run" / HISTORY_FILE).read_bytes())


def _settings(data: Path, *overrides: str) -> Settings:
    """The `paper-cpu` preset's pretraining, shortened, as the phase that can run alone."""
    length = [f"pretrain.epochs={EPOCHS}", f"pretrain.crops_per_epoch={CROPS}"]
    settings = preset_settings("paper-cpu", [*length, "compute.device=cpu", *overrides])
    values = vars(settings.pretrain) | {"start": "backbone", "source": str(data)}
    return settings.model_copy(update={"finetune": settings.finetune.model_copy(update=values)})


def epoch_seconds(name: str, history: list[Record]) -> float:
    """From one validation's end to the next's, so with all logging and checkpoints."""
    ends, steps = validations(history), [r for r in history if r.epoch > 1 and not r.is_validation]
    seconds = (ends[-1].timestamp - ends[0].timestamp) / (len(ends) - 1)
    wait = statistics.mean(record.metrics["data_wait"] for record in steps)
    peaks = [f"{end.metrics['megabytes']:.0f}" for end in ends if "megabytes" in end.metrics]
    memory = f"; peak MB by epoch {', '.join(peaks)}" * bool(peaks)
    print(f"{name}: {seconds:.1f} s an epoch, {wait:.1%} waiting for data{memory}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("data", type=Path, help="a converted dataset, such as Oxford Hand")
    dataset = read_dataset(parser.parse_args().data)
    with tempfile.TemporaryDirectory() as scratch:
        few, many, train = Path(scratch, "few"), Path(scratch, "many"), dataset.splits["train"]
        for folder, count in ((few, FEW_IMAGES), (many, 10 * FEW_IMAGES)):
            splits = {name: part[:VALIDATION_IMAGES] for name, part in dataset.splits.items()}
            write_dataset(replace(dataset, splits=splits | {"train": train[:count]}), folder)
        one = epoch_seconds("one worker", bare(few, 1))
        two = epoch_seconds("two workers", bare(few, 2))
        piped = epoch_seconds("two workers under Ray and MLflow", through_the_pipeline(few, 2))
        twice = epoch_seconds(
            "two workers, twice the batch", bare(few, 2, "pretrain.batch_size=16")
        )
        with ThreadPoolExecutor() as pool:  # virtual cores may share a real one, or its cache
            apart = epoch_seconds(
                "one of two separate runs", next(pool.map(bare, [few] * 2, [1, 1]))
            )
        epoch_seconds("one worker, ten times the images", bare(many, 1))
        epoch_seconds("one worker and a loader", bare(few, 1, "compute.loader_workers=1"))
    print(f"Ray and MLflow take {piped / two:.2f}× the time")
    print(f"two workers are {one / two:.2f}× as fast, and {one / twice:.2f}× with twice the batch")
    print(f"two separate runs, which exchange nothing, are {2 * one / apart:.2f}× as fast")


if __name__ == "__main__":
    main()

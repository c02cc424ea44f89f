"""Running the library's training loop on Ray Train's workers."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import ray
import ray.train
import torch
from ray.train import Checkpoint, CheckpointConfig, RunConfig, ScalingConfig, WorkerGroupError
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.queue import Queue

from handnet.config import Recipe
from handnet.data.converted import read_dataset
from handnet.errors import HandnetError
from handnet.models.hand_model import HandModel
from handnet.training import distributed
from handnet.training.history import Record
from handnet.training.loop import Hardware, Trainer
from pipelines import IS_EMBEDDED
from pipelines.cluster import Placement
from pipelines.ray_internals import FileRendezvous


@dataclass(frozen=True)
class Job:
    """Paths are absolute, because a worker's directory is not the project's."""

    model: HandModel
    dataset: Path
    recipe: Recipe
    seed: int
    placement: Placement
    mixed_precision: bool
    storage: Path  # a job that finds a checkpoint here goes on from it


def fit(job: Job, on_records: Callable[[list[Record]], None]) -> Path:
    """Train, passing every record since the first step to `on_records`. Returns the checkpoint."""
    queue = Queue(actor_options={"num_cpus": 0})
    with ThreadPoolExecutor(1) as listener:
        listening = listener.submit(_relay, queue, on_records)
        try:
            config = {"job": ray.put(job), "queue": queue}
            result = run_on_workers(_train_worker, config, job.placement, job.storage)
        finally:
            queue.put(None)
        listening.result()
    assert result.checkpoint is not None
    return Path(result.checkpoint.path)


def run_on_workers(
    work: Callable[[dict[str, Any]], None],
    config: dict[str, Any],
    placement: Placement,
    storage: Path,
) -> ray.train.Result:
    backend = "nccl" if placement.use_gpu else "gloo"
    with tempfile.TemporaryDirectory() as scratch:
        trainer = TorchTrainer(
            work,
            train_loop_config=config,
            torch_config=FileRendezvous(backend, folder=scratch)
            if IS_EMBEDDED
            else TorchConfig(backend),
            scaling_config=ScalingConfig(
                num_workers=placement.workers,
                use_gpu=placement.use_gpu,
                resources_per_worker={"GPU": 1}
                if placement.use_gpu
                else {"CPU": placement.threads},
            ),
            run_config=RunConfig(
                name=storage.name,
                storage_path=str(storage.parent),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            return trainer.fit()
        except SystemExit:  # Ray answers Ctrl-C by exiting, and with status 0
            raise KeyboardInterrupt from None
        except WorkerGroupError as error:
            for failure in error.worker_failures.values():
                if isinstance(failure, HandnetError):
                    raise failure from None
            raise


def _relay(queue: Queue, on_records: Callable[[list[Record]], None]) -> None:
    while (records := queue.get()) is not None:
        on_records(records)


def _train_worker(config: dict[str, Any]) -> None:
    job: Job = ray.get(config["job"])
    if not job.dataset.is_dir():
        raise HandnetError(f"a worker cannot see {job.dataset}; every node must mount the project")
    torch.set_num_threads(job.placement.threads)
    cv2.setNumThreads(0)
    has_bfloat16 = job.placement.use_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    hardware = Hardware(get_device(), job.placement.loaders, job.mixed_precision and has_bfloat16)
    dataset = read_dataset(job.dataset, ("train", "val"))
    trainer = Trainer(job.model, dataset, job.recipe, job.seed, hardware)
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            trainer.restore(Path(folder))
    is_first = distributed.rank() == 0

    def on_record(record: Record) -> None:
        if record.is_validation:
            with tempfile.TemporaryDirectory() as folder:
                if is_first:
                    trainer.save(Path(folder))
                saved = Checkpoint.from_directory(folder) if is_first else None
                ray.train.report(record.metrics, saved)
        if is_first:
            config["queue"].put([record])

    if is_first and trainer.history:
        config["queue"].put(trainer.history)
    trainer.run(on_record)

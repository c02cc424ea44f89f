"""Running a job on Ray Train's workers.

Checkpoints are a `RunFolder`'s and not Ray's, because a lone worker must resume them without Ray,
and because Ray would hand back a damaged one (tests/cluster/test_ray_limits.py).
"""

import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import ray.train
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from handnet.cluster import IS_EMBEDDED
from handnet.cluster.ray_internals import FileRendezvous, without_group_cleaner
from handnet.cluster.remote_task import Post, RemoteTask
from handnet.errors import HandnetError
from handnet.training import distributed
from handnet.training.history import Record, TrainingEvent, unseen, validations
from handnet.training.placement import Placement

if TYPE_CHECKING:  # it takes seconds to import, which only the workers need spend
    from handnet.training.job import Job

REPORT_SECONDS = 1.0  # `report` is a barrier, and waits until Ray has polled the last one


class WorkersFailedError(HandnetError):
    """For a reason that may pass."""


def train_on_workers(job: "Job") -> Generator[TrainingEvent, None, None]:
    """The first worker's events. Closing the generator ends the training in good order."""
    history: list[Record] = []
    restarts = job.settings.compute.restarts
    while True:
        task, before = RemoteTask(_fit, job.placement, restarts, [ray.put(job)]), len(history)
        try:
            for event in task:
                if isinstance(event, str):
                    yield event
                elif new := unseen(event, history):
                    history += new
                    yield new
            return
        except WorkersFailedError:
            # Ray counts all of a run's failures, which a long run that gets on must outlive.
            if not restarts or len(history) == before:
                raise
        except GeneratorExit:
            if ray.is_initialized():
                task.stop()
            raise


def _fit(post: Post, placement: Placement, restarts: int, job: list[ray.ObjectRef]) -> None:
    config = {"post": post, "job": job[0]}
    run_on_workers(_train_loop, config, placement, restarts, _Forward(post, restarts))


def _train_loop(config: dict[str, Any]) -> None:
    events, due, job = list[TrainingEvent](), 0.0, ray.get(config["job"])
    if (count := distributed.world_size()) < job.placement.workers:
        events.append(f"training with {count} of {job.placement.workers} workers")
    for event in job.train(get_device()):
        events.append(event)
        scores = [] if isinstance(event, str) else validations(event)
        if scores or distributed.gather(time.monotonic() >= due)[0]:
            ray.train.report({"events": events} | (scores[-1].metrics if scores else {}))
            events, due = [], time.monotonic() + REPORT_SECONDS
            if not distributed.gather(distributed.rank() > 0 or config["post"]())[0]:
                return


class _Forward(ray.train.UserCallback):
    def __init__(self, post: Post, restarts: int) -> None:
        self.post, self.restarts, self.failures = post, restarts, 0

    def after_report(self, run_context: Any, metrics: list[dict], checkpoint: Any) -> None:
        self.post(*metrics[0]["events"])

    def after_exception(self, run_context: Any, worker_exceptions: dict[int, Exception]) -> None:
        cause = _cause_among([*worker_exceptions.values()])
        if not isinstance(cause, WorkersFailedError):
            raise cause  # ends the run: a loss that has diverged would only diverge again
        if (failures := self.failures + 1) <= self.restarts:
            self.failures, line = failures, str(cause).partition("\n")[0]
            self.post(f"warning: {line}; starting again ({failures} of {self.restarts})")


def run_on_workers(
    train_loop: Callable[[dict[str, Any]], None],
    config: dict[str, Any],
    placement: Placement,
    restarts: int = 0,
    *callbacks: ray.train.UserCallback,
) -> None:
    backend = "nccl" if placement.gpus else "gloo"
    fewest = None if IS_EMBEDDED else placement.min_workers  # one machine loses no node
    workers: Any = (fewest, placement.workers) if fewest else placement.workers
    # Ray retries a start for ever, which suits only a cluster that may grow.
    limits: dict[str, Any] = {"controller_failure_limit": restarts if IS_EMBEDDED else -1}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        without_group_cleaner() if IS_EMBEDDED else nullcontext(),
    ):
        rendezvous = FileRendezvous(backend, folder=scratch)
        trainer = TorchTrainer(
            train_loop,
            train_loop_config=config,
            torch_config=rendezvous if IS_EMBEDDED else TorchConfig(backend),
            scaling_config=ScalingConfig(
                num_workers=workers,
                use_gpu=bool(placement.gpus),
                resources_per_worker=placement.resources,
            ),
            run_config=RunConfig(
                storage_path=scratch,
                failure_config=FailureConfig(max_failures=restarts, **limits),
                callbacks=[*callbacks],  # type: ignore[list-item]
            ),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            failures = [*getattr(error, "worker_failures", {}).values()]
            raise _cause_among(failures or [getattr(error, "controller_failure", error)]) from None


def _cause_among(failures: list[Exception]) -> HandnetError:
    if ours := [failure for failure in failures if isinstance(failure, HandnetError)]:
        return ours[0]
    line, _, rest = f"{type(failures[0]).__name__}: {failures[0]}".partition("\n")
    return WorkersFailedError(f"the workers failed ({line.rstrip('.')})\n{rest}".strip())

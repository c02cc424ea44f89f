"""What runs on the cluster. Nodes lack `benchmarks`, so this module imports nothing from it."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import ray

from handnet.cluster.remote_task import Post
from handnet.data.mixture import read_phase_data
from handnet.evaluation.detector_report import report_on
from handnet.inference.detector import HandDetector
from handnet.inference.torch_engine import TorchEngine
from handnet.training.initial_weights import Start
from handnet.training.job import Job

REPORT, SCORED = "report", "scored"  # in a run's folder; the second is written last


class Order(NamedTuple):
    job: Job
    after: str | None  # the order whose model it starts from, in place of the backbone


def run_all(post: Post, orders: dict[str, Order], backbone: list[ray.ObjectRef], room: int) -> None:
    """Posts (name, event) while a run trains, then (name, None) or (name, its exception).

    Ray lends out a task's cores whenever it waits, so it is given only `room` tasks at a time.
    """
    waiting = dict(orders)
    running: dict[ray.ObjectRef, str] = {}
    models: dict[str, ray.ObjectRef] = {}
    while waiting or running:
        ready = [name for name, (_, after) in waiting.items() if not after or after in models]
        for name in ready[: room - len(running)]:
            job, after = waiting.pop(name)
            running[_submit(post, name, job, models[after] if after else backbone[0])] = name
        (ended,), _ = ray.wait(list(running))
        name = running.pop(ended)
        models[name] = ended
        try:
            ray.get(ended)
        except ray.exceptions.RayError as error:
            post((name, RuntimeError(str(getattr(error, "cause", error)))))
        else:
            post((name, None))


def _submit(post: Post, name: str, job: Job, start: ray.ObjectRef) -> ray.ObjectRef:
    task = ray.remote(
        num_cpus=job.placement.resources.get("CPU", 0),
        num_gpus=job.placement.gpus,
        max_retries=job.settings.compute.restarts,
    )(_train_and_score)
    # As an argument of its own, a start that failed fails the task at once.
    return task.remote(post, name, job, start)


def _train_and_score(post: Post, name: str, job: Job, start: Start) -> Start:
    device, run = "cuda" if job.placement.gpus else "cpu", job.run
    if not run.history():
        for event in replace(job, start=start).train():
            post((name, event))
    run.checkpoints.clear()
    with tempfile.TemporaryDirectory() as scratch:
        model, reports = Path(scratch, "model"), Path(scratch, REPORT)
        run.model.download(model)
        if SCORED not in run.folder.names():
            detector = HandDetector(TorchEngine.load(model, device))
            dataset = read_phase_data(job.dataset(), ("test",))
            report_on(dataset, "test", detector, job.settings.viva).write(reports)
            (run.folder / REPORT).upload(reports)
            run.folder.write(SCORED, b"")
        return Start.load(job.settings.model, model)

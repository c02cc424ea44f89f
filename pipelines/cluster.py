"""Starting or joining Ray, and sharing out what it has."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import ray

from handnet.config import ComputeSettings
from handnet.errors import HandnetError
from pipelines import IS_EMBEDDED, RAY_ADDRESS
from pipelines.ray_internals import without_api_server

CROPS_PER_CPU_WORKER = 4  # with fewer, exchanging gradients costs more than another process gains
MAX_LOADERS = 8
OBJECT_STORE_BYTES = 2**30  # only the first weights pass through it


@contextmanager
def ray_session() -> Iterator[None]:
    embedded = {"include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES}
    with without_api_server() if IS_EMBEDDED else nullcontext():
        try:
            ray.init(
                RAY_ADDRESS,
                log_to_driver=False,
                logging_level=logging.ERROR,
                **(embedded if IS_EMBEDDED else {}),  # type: ignore[arg-type]
            )
        except ConnectionError as error:
            raise HandnetError(f"no Ray cluster answers at RAY_ADDRESS {RAY_ADDRESS}") from error
        logging.getLogger("ray.train").setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            ray.shutdown()


@dataclass(frozen=True)
class Placement:
    workers: int
    use_gpu: bool
    threads: int  # for each worker, as are the loaders
    loaders: int

    def __str__(self) -> str:
        each = "a GPU" if self.use_gpu else _counted(self.threads, "CPU thread")
        return f"{_counted(self.workers, 'worker')} with {each}{' each' * (self.workers > 1)}"


def choose_placement(
    compute: ComputeSettings, crops: int, nodes: list[dict[str, float]]
) -> Placement:
    """Share a pass of `crops` among the nodes' resources. Ray would wait for ever for too many."""
    gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    if compute.device == "cuda" and not gpus:
        raise HandnetError("compute.device is cuda, but Ray finds no GPU")
    use_gpu = gpus > 0 and compute.device != "cpu"
    kind = "GPU" if use_gpu else "CPU"
    usable = [node for node in nodes if node.get(kind)]
    cores = [int(node.get("CPU", 0)) for node in usable]
    available = gpus if use_gpu else sum(cores)
    wanted = crops if use_gpu else crops // CROPS_PER_CPU_WORKER
    workers = max(1, min(available, wanted)) if compute.workers == "auto" else compute.workers
    if workers > available:
        raise HandnetError(f"compute.workers is {workers}, but Ray has only {available} {kind}s")
    if use_gpu:
        threads = max(1, min(int(node.get("CPU", 0) // node["GPU"]) for node in usable))
    else:
        threads = max(n for n in range(1, max(cores) + 1) if sum(c // n for c in cores) >= workers)
    loaders = min(MAX_LOADERS, threads if use_gpu else threads // 4)
    if compute.loader_workers != "auto":
        loaders = compute.loader_workers
    return Placement(workers, use_gpu, threads, loaders)


def node_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"

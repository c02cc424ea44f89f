"""Sharing out what the nodes have. Ray would wait for ever for more than that."""

from dataclasses import dataclass, replace

import joblib

from handnet.config.settings import ComputeSettings
from handnet.errors import HandnetError
from handnet.utils.devices import find_gpus

CROPS_PER_CPU_WORKER = 4  # with fewer, exchanging gradients costs more than another process gains
MAX_LOADERS = 12
MAX_CPU_TRIALS = 4  # at once; further cores make each faster, which informs later trials sooner

Node = dict[str, float]


@dataclass(frozen=True)
class Placement:
    workers: int
    gpus: float  # for each worker, as are the threads and loaders
    threads: int
    loaders: int
    min_workers: int | None = None  # with which a run goes on; None: it waits for all

    @property
    def resources(self) -> Node:
        """What Ray reserves for each worker."""
        return {"GPU": self.gpus} if self.gpus else {"CPU": self.threads}

    def room_in(self, nodes: list[Node]) -> int:
        """How many such workers the nodes hold at once."""
        ((kind, amount),) = self.resources.items()
        return sum(int(node.get(kind, 0) // amount) for node in nodes)

    def __str__(self) -> str:
        gpu = "a GPU" if self.gpus == 1 else f"{self.gpus:g} of a GPU"
        each = gpu if self.gpus else _counted(self.threads, "CPU thread")
        return f"{_counted(self.workers, 'worker')} with {each}{' each' * (self.workers > 1)}"


def local_node(compute: ComputeSettings) -> Node:
    """This machine's cores, as far as a container or Slurm allows them, and its usable GPUs."""
    usable, advice = find_gpus() if compute.device != "cpu" else ([], "")
    if advice:
        print(f"Using {f'{len(usable)} of the GPUs' if usable else 'the CPU'}. {advice}")
    return {"CPU": joblib.cpu_count(), "GPU": len(usable)}


def local_device(compute: ComputeSettings) -> str:
    """For scoring on this machine, which need not have a GPU even if the cluster does."""
    return "cpu" if compute.device == "cpu" else "auto"


def choose_placement(compute: ComputeSettings, crops: int, nodes: list[Node]) -> Placement:
    """For one run, whose workers share a pass of `crops`."""
    kind, available = _devices(compute, nodes)
    wanted = crops if kind == "GPU" else crops // CROPS_PER_CPU_WORKER
    workers = max(1, min(available, wanted)) if compute.workers == "auto" else compute.workers
    _require(workers, "compute.workers", kind, available)
    fewest = compute.min_workers if (compute.min_workers or workers) < workers else None
    return replace(_place(compute, workers, kind, nodes), min_workers=fewest)


def choose_trial_placement(
    compute: ComputeSettings, nodes: list[Node], workers: int, share: float, parallel: int | None
) -> tuple[Placement, int]:
    """For each trial of a search, and how many run at once. `share` is of a GPU."""
    kind, available = _devices(compute, nodes)
    _require(workers, "--workers", kind, available)
    if kind == "GPU":
        per_gpu = int(1 / share + 1e-9)
        room = available * per_gpu // workers
        placement = _place(compute, workers, kind, nodes, per_gpu)
        return replace(placement, gpus=share), min(room, parallel or room)
    slots = min(available // workers, parallel or MAX_CPU_TRIALS)
    return replace(_place(compute, workers * slots, kind, nodes), workers=workers), slots


def _devices(compute: ComputeSettings, nodes: list[Node]) -> tuple[str, int]:
    counts = {kind: sum(int(node.get(kind, 0)) for node in nodes) for kind in ("CPU", "GPU")}
    wants_gpus = compute.device == "cuda" or (compute.device == "auto" and counts["GPU"])
    kind = "GPU" if wants_gpus else "CPU"
    if not counts[kind]:
        raise HandnetError(
            f"compute.device is {compute.device}, but there is no {kind} that PyTorch can use. "
            "If the cluster adds GPUs on demand, set compute.max_gpus."
        )
    return kind, counts[kind]


def _require(workers: int, setting: str, kind: str, available: int) -> None:
    if workers > available:
        growth = ", or set compute.max_gpus if the cluster adds more on demand" * (kind == "GPU")
        raise HandnetError(
            f"{setting} is {workers}, but there are only {_counted(available, kind)}. "
            f"Ask for fewer{growth}."
        )


def _place(
    compute: ComputeSettings, workers: int, kind: str, nodes: list[Node], per_gpu: int = 1
) -> Placement:
    usable = [node for node in nodes if node.get(kind)]
    if kind == "GPU":
        threads = max(1, min(int(n.get("CPU", 0) // (n["GPU"] * per_gpu)) for n in usable))
    else:
        cores = [int(node["CPU"]) for node in usable]
        threads = max(n for n in range(1, max(cores) + 1) if sum(c // n for c in cores) >= workers)
    loaders = min(MAX_LOADERS, threads if kind == "GPU" else threads // 4)
    if compute.loader_workers != "auto":
        loaders = compute.loader_workers
    return Placement(workers, float(kind == "GPU"), threads, loaders)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"

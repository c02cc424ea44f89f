"""Starting or joining Ray, and refusing a set-up that cannot work."""

import logging
import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import handnet
from handnet.cluster import ENVIRONMENT, IS_EMBEDDED, RAY_ADDRESS
from handnet.cluster.ray_internals import is_submitted_job, on_loopback
from handnet.cluster.shards import ShardedDataset
from handnet.config.settings import ComputeSettings
from handnet.errors import HandnetError, one_line
from handnet.registry.store import tracking_uri
from handnet.training.placement import Node, local_node
from handnet.utils.cache import Cache
from handnet.utils.devices import find_gpus
from handnet.utils.storage import OWNER_VARIABLE, Folder

QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
START_ATTEMPTS = 3  # Ray gives its own processes 30 seconds, which a busy machine can miss
OBJECT_STORE_BYTES = 2**30  # only the first weights pass through it
FUTURE_NODE = {"GPU": 1.0, "CPU": 4.0}  # a guess, which decides only threads and loaders


@contextmanager
def ray_session(
    compute: ComputeSettings, storage: Folder, here: Node | None = None
) -> Iterator[list[Node]]:
    """Yields the resources of each node, those that an autoscaler may add included."""
    if RAY_ADDRESS.startswith(("http://", "https://")):
        raise HandnetError(
            "RAY_ADDRESS names a dashboard. Use ray://HOST:10001, or run under `ray job submit`."
        )
    with _connected(here, compute):
        nodes = [node["Resources"] for node in _living_nodes()]
        if not IS_EMBEDDED:
            nodes = usable_resources(compute)
            missing = (compute.max_gpus or 0) - sum(int(node.get("GPU", 0)) for node in nodes)
            nodes += [FUTURE_NODE] * missing
            _refuse_local_files(compute, len(nodes))
            _check_storage(storage)
        yield nodes


def reachable(dataset: Path, storage: Folder, digests: Cache) -> Callable[[], Path]:
    """A function that gives the dataset's folder on any node."""
    if IS_EMBEDDED:
        return dataset.resolve().absolute
    return partial(_open_here, ShardedDataset.upload(dataset, storage, digests))


def _open_here(dataset: ShardedDataset) -> Path:
    return dataset.open(Path(ray.get_runtime_context().get_temp_dir(), "handnet-data"))


@contextmanager
def _connected(here: Node | None, compute: ComputeSettings) -> Iterator[None]:
    """SIGTERM then acts as Ctrl-C does. Ray's own handlers abort, and outlast its shutdown."""
    before = signal.getsignal(signal.SIGTERM)
    if IS_EMBEDDED:
        _start_embedded(here or local_node(compute))
    else:
        _join_cluster()
    _on_sigterm(signal.default_int_handler)
    try:
        yield
    finally:
        ray.shutdown()
        _on_sigterm(before)


def _on_sigterm(handler: Callable[..., Any] | int | None) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def _start_embedded(node: Node) -> None:
    if ray.is_initialized():
        raise HandnetError("Ray already runs in this process; call ray.shutdown() first")
    if node["GPU"] and (gpus := find_gpus()).advice:  # or Ray would hand out the wrong ones
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else range(gpus.usable[-1] + 1)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(str(names[index]) for index in gpus.usable)
    sizes: dict[str, Any] = {"num_cpus": node["CPU"], "num_gpus": node["GPU"]}
    sizes["object_store_memory"] = OBJECT_STORE_BYTES
    for attempt in range(1, START_ATTEMPTS + 1):
        try:
            with on_loopback():
                ray.init(RAY_ADDRESS, include_dashboard=False, **QUIET | sizes)
            return
        except Exception as error:  # it raises plain `Exception` for a start that timed out
            ray.shutdown()
            if attempt == START_ATTEMPTS:
                raise HandnetError(
                    f"Ray did not start in {attempt} attempts ({one_line(error)}). If the machine "
                    "is very busy or short of memory, try again when it is not."
                ) from error


def _join_cluster() -> None:
    # Nothing of this machine's own environment is sent, since Ray shows and logs these.
    variables = ENVIRONMENT | {"HANDNET_ON_CLUSTER": "1"}
    runtime = {"py_modules": [str(Path(handnet.__file__).parent)], "env_vars": variables}
    try:
        ray.init(RAY_ADDRESS, runtime_env=runtime, **QUIET)
    except ConnectionError as error:
        raise HandnetError(f"no Ray cluster answers at RAY_ADDRESS {RAY_ADDRESS}") from error


def usable_resources(compute: ComputeSettings) -> list[Node]:
    """Each node's, without the GPUs if PyTorch can use none of them."""
    nodes = _living_nodes()
    with_gpus = [node for node in nodes if node["Resources"].get("GPU") and compute.device != "cpu"]
    answers = ray.get([_on(node, find_gpus).remote() for node in with_gpus])
    faults = [
        f"PyTorch cannot use the GPUs of {node['NodeManagerHostname']}. {advice}".strip()
        for node, (usable, advice) in zip(with_gpus, answers, strict=True)
        if not usable
    ]
    if faults and len(faults) < len(with_gpus):
        raise HandnetError(f"{faults[0]} Or start that node with --num-gpus=0.")
    if faults:
        print(f"Using the CPU. {faults[0]}", flush=True)
    return [node["Resources"] | ({"GPU": 0} if faults else {}) for node in nodes]


def _on(node: dict[str, Any], function: Callable[..., Any]) -> Any:
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    return ray.remote(function).options(num_cpus=0, scheduling_strategy=there)


def _living_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _refuse_local_files(compute: ComputeSettings, node_count: int) -> None:
    if node_count == 1 and not is_submitted_job():
        return
    remedies = []
    if compute.storage is None:
        remedies.append(
            "Set compute.storage to s3://BUCKET/PREFIX, or a path that all nodes mount."
        )
    if tracking_uri().startswith(("sqlite:", "file:")) or "://" not in tracking_uri():
        remedies.append("Set MLFLOW_TRACKING_URI to an MLflow server, in place of a local file.")
    if is_submitted_job() and not os.environ.get(OWNER_VARIABLE):
        remedies.append(f"Set {OWNER_VARIABLE} to a name of your own, so a later job can resume.")
    if remedies:
        where = "as a Ray job" if is_submitted_job() else f"on {node_count} nodes"
        raise HandnetError("\n  ".join([f"this set-up cannot work {where}:", *remedies]))


def _check_storage(storage: Folder) -> None:
    """Have every node read a file that this machine writes."""
    marker = f".probe-{uuid.uuid4().hex}"
    storage.write(marker, b"")
    try:
        readings = {
            _on(node, Folder.read).remote(storage, marker): node["NodeManagerHostname"]
            for node in _living_nodes()
        }
        for reading, host in readings.items():
            try:
                ray.get(reading)
            except ray.exceptions.RayTaskError as error:
                raise HandnetError(
                    f"the node {host} cannot read this project's storage: {error.cause}\n"
                    "Set compute.storage to a path that every node mounts, or to an s3:// "
                    "address for which every node has credentials."
                ) from None
    finally:
        storage.remove(marker)

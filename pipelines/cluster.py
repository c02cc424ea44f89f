"""Starting or joining Ray, and refusing a set-up that cannot work."""

import logging
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import handnet
from handnet.config import ComputeSettings
from handnet.errors import HandnetError
from handnet.registry.store import tracking_uri
from handnet.storage import Folder
from pipelines import ENVIRONMENT, IS_EMBEDDED, RAY_ADDRESS
from pipelines.placement import Node
from pipelines.ray_internals import is_submitted_job, without_api_server
from pipelines.workspace import OWNER_VARIABLE, open_storage

OBJECT_STORE_BYTES = 2**30  # only the first weights pass through it
FUTURE_NODE = {"GPU": 1.0, "CPU": 4.0}  # a guess, which decides only threads and loaders


@contextmanager
def ray_session(compute: ComputeSettings) -> Iterator[list[Node]]:
    """Yields the resources of each node, those that an autoscaler may add included."""
    if RAY_ADDRESS.startswith(("http://", "https://")):
        raise HandnetError(
            "RAY_ADDRESS names a dashboard. Use ray://HOST:10001, or run under `ray job submit`."
        )
    with without_api_server() if IS_EMBEDDED else nullcontext():
        try:
            ray.init(RAY_ADDRESS, log_to_driver=False, logging_level=logging.ERROR, **_options())
        except ConnectionError as error:
            raise HandnetError(f"no Ray cluster answers at RAY_ADDRESS {RAY_ADDRESS}") from error
    try:
        nodes = [node["Resources"] for node in _living_nodes()]
        if not IS_EMBEDDED:
            missing = (compute.max_gpus or 0) - sum(int(node.get("GPU", 0)) for node in nodes)
            nodes += [FUTURE_NODE] * missing
            _refuse_local_files(compute, len(nodes))
            _check_storage(open_storage(compute))
        yield nodes
    finally:
        ray.shutdown()


def _options() -> dict[str, Any]:
    if IS_EMBEDDED:
        sizes = {"num_cpus": _pinned_cores(), "object_store_memory": OBJECT_STORE_BYTES}
        return sizes | {"include_dashboard": False}
    here = Path(__file__).parent
    packages = Path(handnet.__file__).parent, here, here.parent / "tune"
    # Nothing of this machine's own environment is sent, since Ray shows and logs these.
    variables = ENVIRONMENT | {"HANDNET_ON_CLUSTER": "1"}
    return {"runtime_env": {"py_modules": [str(p) for p in packages], "env_vars": variables}}


def _pinned_cores() -> int | None:
    """Ray sees a container's limit, but not that Slurm or `taskset` allows fewer cores."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return None if allowed == os.cpu_count() else allowed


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
    marker, read = f".probe-{uuid.uuid4().hex}", ray.remote(num_cpus=0)(Folder.read)
    storage.write(marker, b"")
    try:
        readings = {
            read.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote(storage, marker): node["NodeManagerHostname"]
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

"""All use of Ray's private API, for which pyproject.toml pins Ray's version.

It keeps an embedded Ray off the network. tests/pipeline/test_two_workers.py holds it to that.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray.train
import torch.distributed
from ray._private.node import Node
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from ray.train.v2._internal.execution.callback import ControllerCallback
from ray.train.v2.api import data_parallel_trainer


@contextmanager
def without_api_server() -> Iterator[None]:
    """The API server asks cloud metadata addresses who it runs on, even with the dashboard off.

    Train's placement-group cleaner stalls without that server, and has nothing to do in a Ray
    that ends with its one job.
    """
    with (
        patch.object(Node, "start_api_server", lambda *_, **__: None),
        patch.object(data_parallel_trainer, "PlacementGroupCleanerCallback", ControllerCallback),
    ):
        yield


@dataclass
class FileRendezvous(TorchConfig):
    """Workers meet through a file, because PyTorch's TCP store listens on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        meeting_place = Path(backend_config.folder, uuid.uuid4().hex)
        worker_group.execute(_join, backend_config.backend, str(meeting_place))


def _join(backend: str, path: str) -> None:
    context = ray.train.get_context()
    rank, size = context.get_world_rank(), context.get_world_size()
    store = torch.distributed.FileStore(path, size)
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=size)

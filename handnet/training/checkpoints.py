"""A run's latest checkpoints."""

import hashlib
import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch

from handnet.utils.storage import Folder


class Checkpoints:
    """Each is one file, named by its step and its digest. The last two sound ones are kept."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.damaged: list[str] = []
        self._latest: str | None = None
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def save(self, state: dict[str, Any], position: tuple[int, bool]) -> None:
        """Copies the state, and writes it while training goes on. One copy is held at a time."""
        self.wait()
        torch.save(state, buffer := io.BytesIO())
        self._writing = self._writer.submit(self._write, buffer.getvalue(), position)

    def wait(self) -> None:
        """Until the last one is written. It raises what went wrong with that."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def _write(self, content: bytes, position: tuple[int, bool]) -> None:
        step, is_validated = position
        self.folder.write(name := f"step-{step:09}.{is_validated:d}-{_ending(content)}", content)
        for old in set(self.folder.names()) - {name, self._latest}:
            self.folder.remove(old)
        self._latest = name

    def load(self) -> dict[str, Any] | None:
        """The latest that is whole. Those passed over are noted in `damaged`."""
        for name in reversed([n for n in self.folder.names() if n.startswith("step-")]):
            content = self.folder.read(name)
            if name.endswith(_ending(content)):
                self._latest = name
                return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
            self.damaged.append(name)
        return None


def _ending(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:16]}.pt"

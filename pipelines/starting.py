"""The model that `finetune.start` names."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handnet.inference.detector import REGISTRY_SCHEME
from handnet.models.hand_model import model_digest
from handnet.registry.store import Store
from pipelines.layout import Layout, project_root


@contextmanager
def starting_model(start: str) -> Iterator[Path | None]:
    """Its folder, or None for the backbone's weights alone."""
    if start == "backbone":
        yield None
    elif start == "pretrain":
        yield Layout("pretrain").model
    elif start.startswith(REGISTRY_SCHEME):
        with tempfile.TemporaryDirectory() as scratch:
            yield Store.open(project_root()).pull(start, Path(scratch))
    else:
        yield project_root() / Path(start).expanduser()


def marker_content(folder: Path | None) -> dict[str, str | None]:
    return {"digest": model_digest(folder) if folder else None}

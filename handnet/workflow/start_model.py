"""The models that `finetune.start` and `teacher` name.

Every run digests them, so MLflow and PyTorch are imported only where they are needed.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from handnet.config.settings import ModelSettings, PhaseName, Settings
from handnet.errors import HandnetError
from handnet.models.model_folder import model_digest, read_config
from handnet.utils.files import digest_json, read_json, write_json
from handnet.workflow.paths import WORK, project_root, start_marker
from handnet.workflow.phase import Phase

if TYPE_CHECKING:
    from handnet.registry.store import Store
    from handnet.training.initial_weights import Start

MODEL_TAG, DIGEST_TAG = "start.model", "start.digest"


@contextmanager
def starting_model(start: str, pretrained: Path = Phase.pretrained) -> Iterator[Path | None]:
    """Its folder, or None for the backbone's weights alone."""
    if start == "backbone":
        yield None
    elif start == "pretrain":
        yield pretrained
    elif start.startswith("models:/"):
        from handnet.registry.store import Store

        with tempfile.TemporaryDirectory() as scratch:
            yield Store.open(project_root()).pull(start, Path(scratch))
    else:
        yield project_root() / Path(start).expanduser()


def saved_structure(start: str) -> ModelSettings:
    """That of a model folder or a `models:/` address."""
    with starting_model(start) as folder:
        assert folder is not None
        return read_config(folder).model


def teacher_digest(address: str) -> str:
    """Equal for two models that give the same labels."""
    with starting_model(address) as folder:
        assert folder is not None
        return digest_json([model_digest(folder), read_config(folder).threshold])


def write_start_marker(start: str) -> None:
    """Write the file by which DVC notices that fine-tuning's starting model has changed."""
    if not (marker := start_marker(start)).is_relative_to(WORK):
        raise HandnetError(f"{start} climbs too many folders; give its absolute path")
    with starting_model(start) as folder:
        write_json(marker, {"digest": model_digest(folder) if folder else None})


def start_of(settings: Settings, phase: PhaseName) -> str:
    return settings.finetune.start if phase == "finetune" else "backbone"


def load_start(phase: Phase, store: "Store") -> tuple["Start", dict[str, str]]:
    """A phase's first weights, and the tags that say where they came from."""
    from handnet.registry.store import address_of
    from handnet.training.initial_weights import Start

    name = start_of(phase.settings, phase.name)
    with starting_model(name, phase.pretrained) as folder:
        start = Start.load(phase.settings.model, folder)
        digest = model_digest(folder) if folder else None
    if phase.own.teacher and phase.own.loss.reconstruct == "features":
        with starting_model(phase.own.teacher) as teacher:
            assert teacher is not None
            start = start.with_teacher(teacher)
    if digest is None:
        return start, {MODEL_TAG: name}
    if phase.changed_inputs and digest != read_json(start_marker(name))["digest"]:
        raise HandnetError(f"the model at {name} changed during this run; run it again")
    # Aliases move and folders are overwritten, so name the registered version, if there is one.
    registered = ", ".join(address_of(version) for version in store.versions_with(digest))
    return start, {MODEL_TAG: registered or name, DIGEST_TAG: digest}


def replayed_data(phase: Phase) -> Path | None:
    """The folder of what the starting model was trained on, if it is to be replayed."""
    is_wanted = (
        start_of(phase.settings, phase.name) == "pretrain" and phase.settings.finetune.retain
    )
    return phase.pretraining_data if is_wanted else None

"""Where a model came from. It is kept beside the model, so that any store can be given its run."""

import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from handnet.data.converted import digest_samples
from handnet.data.locations import without_secrets
from handnet.files import digest_json, read_json, write_json
from handnet.models.hand_model import HandModel, model_digest
from handnet.registry.runs import RunDescription
from handnet.registry.store import Store, address_of
from handnet.structures import Dataset
from handnet.training.history import Record, read_history, write_history
from pipelines.stage import Stage

VALIDATION_TAG = "dataset.val_digest"
DATASET_TAG = "dataset.digest"


def describe_run(stage: Stage, dataset: Dataset, model: HandModel) -> RunDescription:
    """Settings go under their keys in params.yaml. `model` is the structure really trained."""
    phase = stage.phase.model_dump(mode="json")
    phase["source"] = ", ".join(without_secrets(source) for source in stage.phase.sources)
    values = stage.settings.model_dump(mode="json", include={"seed", "compute"})
    values |= {"model": model.config.model.model_dump(mode="json"), stage.phase_name: phase}
    digests = {split: digest_samples(samples) for split, samples in dataset.splits.items()}
    tags = {
        "phase": stage.phase_name,
        "dataset.name": dataset.name,
        "dataset.generated": str(dataset.generated).lower(),
        DATASET_TAG: digest_json(digests),
        VALIDATION_TAG: digests["val"],
    }
    name = f"{stage.phase_name}-{'generated-' * dataset.generated}{dataset.name}"
    return RunDescription(name, _flatten(values), tags | _git_tags())


def start_tags(store: Store, start: str, folder: Path | None) -> dict[str, str]:
    """Aliases move and folders are overwritten, so name the registered version, if any."""
    if folder is None:
        return {"start.model": start}
    digest = model_digest(folder)
    registered = ", ".join(address_of(version) for version in store.versions_with(digest))
    return {"start.model": registered or start, "start.digest": digest}


def write_run(
    folder: Path, run_id: str, description: RunDescription, history: list[Record]
) -> None:
    write_json(folder / "run.json", {"id": run_id, "description": asdict(description)})
    write_history(folder / "history.json", history)


def read_run(folder: Path) -> tuple[str, RunDescription, list[Record]]:
    run = read_json(folder / "run.json")
    return run["id"], RunDescription(**run["description"]), read_history(folder / "history.json")


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        name = prefix + key
        flat |= _flatten(value, f"{name}.") if isinstance(value, dict) else {name: str(value)}
    return flat


def _git_tags() -> dict[str, str]:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()

    commit = shutil.which("git") and git("rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return {}
    is_dirty = bool(git("status", "--porcelain", "--", "*.py"))
    return {"mlflow.source.git.commit": commit, "git.code_modified": str(is_dirty).lower()}

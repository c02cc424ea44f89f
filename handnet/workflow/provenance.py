"""Where a model came from. It is kept beside the model, so that any store can be given its run."""

import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

from handnet.config.params import flatten
from handnet.config.presets import differences, nearest_preset, preset_settings
from handnet.config.settings import ModelSettings, PhaseName, PhaseSettings, Settings
from handnet.data import mixture
from handnet.data.dataset import digest_samples
from handnet.data.download.locations import name_of, without_secrets
from handnet.models.model_folder import WEIGHTS_FILE
from handnet.registry.runs import RunDescription
from handnet.registry.store import Store
from handnet.structures import PUBLISHED, Dataset
from handnet.training.history import HISTORY_FILE, Record, decode_history, encode_history
from handnet.utils.files import digest_json, read_json, write_json, write_text
from handnet.workflow.paths import Paths, project_cache, project_root
from handnet.workflow.phase import Phase
from handnet.workflow.teach import TEACHER_FILE

VALIDATION_TAG = "dataset.val_digest"
FOLDER_TAG = "storage.folder"
NOT_A_RECIPE = (".source", ".sources", ".sha256", ".name", ".unlabelled")
MAX_NAMED = 3  # overrides in a run's name; its tag has them all
GENERIC_NAMES = (
    "data",
    "dataset",
    "datasets",
    "images",
    "export",
    "archive",
    "raw",
    "train",
    mixture.NAME,
)


def settings_params(
    settings: Settings, phase: PhaseName, structure: ModelSettings | None = None
) -> dict[str, str]:
    """Under their keys in params.yaml. A starting model's `structure` is the one really trained."""
    values = flatten(settings.model_dump(mode="json", include={"seed", "compute", "model", phase}))
    entries = settings.phase(phase).entries
    del values[f"{phase}.source"]
    for number, given in enumerate(values.pop(f"{phase}.sources") or [{}], start=1):
        prefix = f"{phase}.sources.{number}." if settings.phase(phase).sources else f"{phase}."
        values |= flatten(given, prefix) if isinstance(given, dict) else {}
        values[f"{prefix}source"] = ", ".join(map(without_secrets, entries[number - 1].mirrors))
    if unlabelled := settings.phase(phase).unlabelled:
        values[f"{phase}.unlabelled"] = ", ".join(map(without_secrets, unlabelled))
    if structure:
        values |= flatten(structure.model_dump(mode="json"), "model.")
    return {key: str(value) for key, value in values.items()}


def open_store(settings: Settings) -> Store:
    return Store.open(project_root(), create=True, experiment=settings.experiment)


def describe_run(
    phase: Phase,
    dataset: Dataset,
    key: str,
    tags: dict[str, str],
    structure: ModelSettings | None = None,
    params: dict[str, str] | None = None,
) -> RunDescription:
    """Its name tells runs apart at a glance: `finetune-gloves (own, epochs=20)`."""
    values = flatten(phase.settings.model_dump(mode="json"))
    preset = phase.preset or nearest_preset(values)[0]
    overrides = [
        f"{name.removeprefix(f'{phase.name}.')}={value}"
        for name, value in differences(values, preset_settings(preset)).items()
        if name.startswith(("seed", "model.", phase.name)) and not name.endswith(NOT_A_RECIPE)
    ]
    shown = [preset, *overrides[:MAX_NAMED], *["…"] * (len(overrides) > MAX_NAMED)]
    name = f"{phase.name}-{dataset.title.replace(' ', '-')} ({', '.join(shown)})"
    tags = (
        tags
        | origin_tags(phase.name, dataset)
        | (read_json(phase.data / TEACHER_FILE) if phase.own.teacher else {})
        | {"preset": preset, "overrides": " ".join(overrides)}
    )
    return RunDescription(
        key, name, settings_params(phase.settings, phase.name, structure) | (params or {}), tags
    )


def origin_tags(phase: PhaseName, dataset: Dataset) -> dict[str, str]:
    """The data and the code."""
    cache = project_cache()
    digests = {split: digest_samples(part, cache) for split, part in dataset.splits.items()}
    return _git_tags() | {
        "phase": phase,
        "dataset.name": dataset.name,
        "dataset.generated": str(dataset.generated).lower(),
        "dataset.model_labelled": str(dataset.is_model_labelled).lower(),
        "dataset.digest": digest_json(digests),
        VALIDATION_TAG: digests["val"],
    }


def registered_name(phase: PhaseSettings, dataset: Dataset) -> str:
    prefix = "handnet-demo-" if dataset.generated else "handnet-" * (dataset.name in PUBLISHED)
    is_nameless = dataset.name.casefold() in GENERIC_NAMES  # projects would share one champion
    return phase.name or prefix + (name_of(str(project_root())) if is_nameless else dataset.name)


def write_run(folder: Path, description: RunDescription, history: list[Record]) -> None:
    write_text(folder / HISTORY_FILE, encode_history(history).decode())
    write_json(folder / "run.json", asdict(description))


def holds_run(paths: Paths, storage_folder: str) -> bool:
    is_whole = (paths.run / "run.json").exists() and (paths.model / WEIGHTS_FILE).exists()
    return is_whole and read_run(paths.run)[0].tags[FOLDER_TAG] == storage_folder


def read_run(folder: Path) -> tuple[RunDescription, list[Record]]:
    description = RunDescription(**read_json(folder / "run.json"))
    return description, decode_history((folder / HISTORY_FILE).read_bytes())


def _git_tags() -> dict[str, str]:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()

    commit = shutil.which("git") and git("rev-parse", "--verify", "--quiet", "HEAD")
    if not commit:
        return {}
    is_dirty = bool(git("status", "--porcelain", "--", "*.py"))
    return {"mlflow.source.git.commit": commit, "git.code_modified": str(is_dirty).lower()}

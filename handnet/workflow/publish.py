"""Giving MLflow what it lacks of a phase's results."""

from pathlib import Path

from handnet.data.mixture import read_phase_data
from handnet.registry.champion import Validation, challenge_champion
from handnet.registry.publishing import log_finished_run
from handnet.registry.publishing import register as register_version
from handnet.registry.runs import Run, RunDescription
from handnet.registry.store import mlflow_errors
from handnet.training.history import best_record
from handnet.training.placement import local_device
from handnet.workflow.phase import Phase
from handnet.workflow.provenance import (
    FOLDER_TAG,
    VALIDATION_TAG,
    open_store,
    read_run,
    registered_name,
)
from handnet.workflow.workspace import open_storage


def publish(phase: Phase) -> tuple[str, str]:
    """Returns the run's id, and the registered model's name."""
    paths, compute = phase.paths, phase.settings.compute
    description, history = read_run(paths.run)
    if compute.storage:
        (open_storage(compute) / description.tags[FOLDER_TAG] / "reports").upload(paths.reports)
    with mlflow_errors("take the run"):
        run, test = log_finished_run(
            open_store(phase.settings), description, history, paths.reports
        )
    val = best_record(history).metrics
    return run.id, publish_model(phase, paths.model, run, description, val, test)


def publish_model(
    phase: Phase,
    model: Path,
    run: Run,
    description: RunDescription,
    val: dict[str, float],
    test: dict[str, float],
) -> str:
    """Register a version, let it challenge the champion, and return its name."""
    dataset = read_phase_data(phase.data, ("val",))
    name, device = registered_name(phase.own, dataset), local_device(phase.settings.compute)
    validation = Validation(val, description.tags[VALIDATION_TAG], dataset.splits["val"], device)
    with mlflow_errors(f"register {name}"):
        challenge_champion(run.store, register_version(run, name, model, val | test), validation)
    return name

"""Registering a model with its card."""

import tempfile
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from handnet.config.params import flatten
from handnet.evaluation.report import METRICS_FILE, PICTURES
from handnet.models.model_folder import (
    CARD_FILE,
    CONFIG_FILE,
    WEIGHTS_FILE,
    model_digest,
    read_config,
)
from handnet.registry.card import data_lines, model_card
from handnet.registry.packaging import save_pyfunc
from handnet.registry.runs import Run, RunDescription
from handnet.registry.store import DIGEST_TAG, Store, address_of
from handnet.training.history import Record
from handnet.utils.files import copy_file, read_json, write_text


def log_finished_run(
    store: Store, description: RunDescription, history: list[Record], reports: Path
) -> tuple[Run, dict[str, float]]:
    """Give the store whatever it lacks of a run and its report. Also returns the test metrics."""
    run, metrics = Run.open(store, description), flatten(read_json(reports / METRICS_FILE), "test/")
    run.log(history)
    run.log_report(metrics, reports / PICTURES, PICTURES)
    run.set_status("FINISHED")
    return run, metrics


def register(run: Run, name: str, folder: Path, scores: dict[str, float]) -> ModelVersion:
    """The version of `name` with these weights, made now if need be, with `scores` on its card."""
    client, digest = run.store.client, model_digest(folder)
    for version in run.store.versions_with(digest):
        if version.name == name:
            print(f"{address_of(version)} already holds these weights.")
            return version
    try:
        client.create_registered_model(name, description="A handnet hand detector.")
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    logged, config = client.get_run(run.id), read_config(folder)
    with tempfile.TemporaryDirectory() as scratch:
        described = Path(scratch, "model")
        for file in (WEIGHTS_FILE, CONFIG_FILE):
            copy_file(folder / file, described / file)
        write_text(described / CARD_FILE, model_card(name, config, logged.data.params, scores))
        save_pyfunc(described, Path(scratch, "pyfunc"))
        client.log_artifacts(run.id, str(Path(scratch, "pyfunc")), "model")
    source, summary = f"{logged.info.artifact_uri}/model", "\n".join(data_lines(config))
    version = client.create_model_version(name, source, run.id, {DIGEST_TAG: digest}, None, summary)
    print(f"Registered {address_of(version)}.")
    return version

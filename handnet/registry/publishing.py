"""Registering a model, and deciding whether it becomes the champion."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from handnet.files import write_text
from handnet.inference.torch_engine import TorchEngine
from handnet.models.hand_model import model_digest, read_config
from handnet.registry.aliases import CHAMPION, holder, move_alias
from handnet.registry.card import CARD_FILE, data_lines, model_card
from handnet.registry.packaging import save_pyfunc
from handnet.registry.runs import Run
from handnet.registry.store import DIGEST_TAG, Store, address_of
from handnet.structures import Attributes, Sample
from handnet.training.loop import validate

SCORE_TAG, DATA_TAG = "val.mAP", "val.digest"


@dataclass(frozen=True)
class Validation:
    """A model's mAP on some validation data, and that data, for scoring its rival."""

    mAP: float
    digest: str
    samples: list[Sample]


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
        described = shutil.copytree(folder, Path(scratch, "model"))
        write_text(described / CARD_FILE, model_card(name, config, logged.data.params, scores))
        save_pyfunc(described, Path(scratch, "pyfunc"))
        client.log_artifacts(run.id, str(Path(scratch, "pyfunc")), "model")
    source, summary = f"{logged.info.artifact_uri}/model", "\n".join(data_lines(config))
    version = client.create_model_version(name, source, run.id, {DIGEST_TAG: digest}, None, summary)
    print(f"Registered {address_of(version)}.")
    return version


def challenge_champion(store: Store, version: ModelVersion, validation: Validation) -> None:
    """Move @champion to a version of higher mAP on the same data, that tells no less of a hand."""
    client, name = store.client, version.name
    number = holder(store, name, CHAMPION)
    score = f"version {version.version} has validation mAP {validation.mAP:.2f}"
    if number is None:
        wins, reason = True, f"{score}, and there was no champion"
    elif number == str(version.version):
        wins, reason = False, score
    elif version.tags.get(DATA_TAG) == validation.digest:  # so an alias moved by hand stays put
        wins, reason = False, f"version {version.version} has been judged on this data before"
    else:
        champion = client.get_model_version(name, number)
        if lacking := _lacking(_attributes(store, version), _attributes(store, champion)):
            wins, reason = False, f"{score}, but it does not tell {lacking}"
        else:
            rival = _score(store, champion, validation)
            wins = validation.mAP > rival
            reason = f"{score}, against {rival:.2f} for version {number}"
    if wins:
        move_alias(store, name, CHAMPION, version.version)
    _record(store, version, validation.mAP, validation.digest)
    outcome = f"moves to version {version.version}" if wins else f"stays at version {number}"
    print(f"{name}@{CHAMPION} {outcome}: {reason}.")


def _attributes(store: Store, version: ModelVersion) -> Attributes:
    with tempfile.TemporaryDirectory() as scratch:
        return read_config(store.pull(address_of(version), Path(scratch))).attributes


def _lacking(offered: Attributes, expected: Attributes) -> str:
    """What the champion's users would lose, in words."""
    lost = {
        name: [v for v in expected[name] if v not in offered.get(name, ())] for name in expected
    }
    return " or ".join(f"{name} ({', '.join(values)})" for name, values in lost.items() if values)


def _score(store: Store, version: ModelVersion, validation: Validation) -> float:
    if version.tags.get(DATA_TAG) == validation.digest:
        return float(version.tags[SCORE_TAG])
    print(f"The validation data has changed, so {address_of(version)} is scored on it first.")
    with tempfile.TemporaryDirectory() as scratch:
        engine = TorchEngine.load(store.pull(address_of(version), Path(scratch)))
    score = validate(engine.model, validation.samples).metrics["mAP"]
    _record(store, version, score, validation.digest)
    return score


def _record(store: Store, version: ModelVersion, score: float, digest: str) -> None:
    for key, value in ((SCORE_TAG, repr(score)), (DATA_TAG, digest)):
        if version.tags.get(key) != value:
            store.client.set_model_version_tag(version.name, version.version, key, value)

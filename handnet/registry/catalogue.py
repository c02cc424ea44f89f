"""Listing registered versions, and copying one out."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from mlflow.entities import RunData
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from handnet.errors import HandnetError
from handnet.models.model_folder import CARD_FILE, CONFIG_FILE, WEIGHTS_FILE, read_arrays
from handnet.registry.store import Store, address_of
from handnet.utils.files import copy_file, replacing_in
from handnet.visualization.tables import text_table

FIGURES = ("val/mAP", "test/mAP", "test/AP50")
FILES = (WEIGHTS_FILE, CONFIG_FILE, CARD_FILE)


def version_table(store: Store, name: str | None) -> str:
    """A line for each version, under a header. Newest come first within each name."""
    versions = sorted(store.versions(name), key=lambda v: (v.name, -int(v.version)))
    if not versions:
        raise HandnetError(
            f"no model named {name} is registered" if name else "no model is registered"
        )
    header = ["version", "aliases", "data", "started from", *FIGURES, "registered"]
    return text_table(header, (_cells(store, version) for version in versions))


def _cells(store: Store, version: ModelVersion) -> Iterator[str]:
    aliases = store.client.get_registered_model(version.name).aliases
    try:
        run = store.client.get_run(str(version.run_id)).data
    except MlflowException:  # a shared registry has versions whose runs are in other stores
        run = RunData(metrics=[], params=[], tags=[])
    yield address_of(version)
    yield " ".join(f"@{alias}" for alias, n in aliases.items() if str(n) == str(version.version))
    marks = {"dataset.generated": "generated ", "dataset.model_labelled": "model-labelled "}
    prefix = "".join(mark for tag, mark in marks.items() if run.tags.get(tag) == "true")
    yield prefix + run.tags.get("dataset.name", "")
    yield run.tags.get("start.model", "")
    # The run's own val/mAP is its last epoch's, and the version is its best.
    figures = run.metrics | {"val/mAP": version.tags.get("val.mAP")}
    yield from (f"{float(v):.2f}" if (v := figures.get(key)) is not None else "" for key in FIGURES)
    yield f"{datetime.fromtimestamp(version.creation_timestamp / 1000):%Y-%m-%d %H:%M}"


def pull_into(store: Store, address: str, folder: Path, replace: bool) -> str:
    """Returns the address of the version itself, which no alias can change."""
    if not replace and (present := [name for name in FILES if (folder / name).exists()]):
        raise HandnetError(f"{folder} already has {present[0]}; pass --replace to overwrite it")
    pinned = "models:/{}/{}".format(*store.resolve(address))
    with tempfile.TemporaryDirectory() as scratch:
        read_arrays(pulled := store.pull(pinned, Path(scratch)))
        present = [name for name in FILES if (pulled / name).exists()]  # 0.1.0 wrote no card
        with replacing_in(folder) as draft:
            for name in present:
                copy_file(pulled / name, draft / name)
    if CARD_FILE not in present:
        (folder / CARD_FILE).unlink(missing_ok=True)
    return pinned

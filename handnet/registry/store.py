"""The MLflow store: a project's SQLite file, or the server that the user names."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import mlflow
from filelock import FileLock
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from handnet.errors import HandnetError
from handnet.models.hand_model import WEIGHTS_FILE
from handnet.registry.relocation import follow_moved_artifacts

SQLITE = "sqlite:///"
DATABASE = "mlflow.db"
EXPERIMENT = "handnet"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # the UI's training view
ARTIFACTS = f"mlruns/{EXPERIMENT}"  # beside a SQLite file
DIGEST_TAG = "model.digest"

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
logging.getLogger("mlflow.store").setLevel(logging.WARNING)
logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # a line for every retry


@contextmanager
def mlflow_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        message = re.sub(r"://[^/\s]*@", "://", error.message)  # an address may hold a password
        raise HandnetError(f"MLflow could not {doing}: {message}") from None


def tracking_uri() -> str:
    return mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else SQLITE + DATABASE


class Store:
    def __init__(self, uri: str, artifacts: Path | None = None) -> None:
        self.uri = uri
        self.artifacts = artifacts  # None leaves the place to the server
        with mlflow_errors("open its store"):
            self.client = mlflow.MlflowClient(uri, registry_uri=uri)

    @classmethod
    def open(cls, project: Path = Path(), create: bool = False) -> Self:
        """The store at MLFLOW_TRACKING_URI if that is set, else the one in the project's folder."""
        uri = tracking_uri()
        if not uri.startswith(SQLITE) or "?" in uri:
            return cls(uri)
        database = (project / uri.removeprefix(SQLITE)).resolve()
        uri, artifacts = f"{SQLITE}{database}", database.parent / ARTIFACTS
        if database.exists():
            follow_moved_artifacts(database, EXPERIMENT, artifacts)
        elif not create:
            raise HandnetError(
                f"there is no {database}: work in the project's folder, or set MLFLOW_TRACKING_URI"
            )
        if not create:
            return cls(uri, artifacts)
        with FileLock(f"{database}.lock"):  # processes that create the tables at once crash
            store = cls(uri, artifacts)
            store.experiment_id()
        return store

    def experiment_id(self) -> str:
        with mlflow_errors("open the experiment"):
            experiment = self.client.get_experiment_by_name(EXPERIMENT)
            if experiment is None:
                location = self.artifacts.as_uri() if self.artifacts else None
                return self.client.create_experiment(EXPERIMENT, location, EXPERIMENT_TAGS)
            if experiment.lifecycle_stage != "active":  # a deleted one keeps its name
                self.client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id

    def versions(self, name: str | None = None) -> list[ModelVersion]:
        """handnet's own, since a server may hold other projects' too."""
        found, token, query = [], None, f"tags.`{DIGEST_TAG}` LIKE '%'"
        while True:
            page = self.client.search_model_versions(query, page_token=token)
            found += [version for version in page if name in (None, version.name)]
            if not (token := page.token):
                return found

    def versions_with(self, digest: str) -> list[ModelVersion]:
        """The registered versions of one model's weights, under any name."""
        with mlflow_errors("search the registry"):
            return list(self.client.search_model_versions(f"tags.`{DIGEST_TAG}` = '{digest}'"))

    def pull(self, address: str, scratch: Path) -> Path:
        """Download a `models:/` address, and return its model folder. None of its code is run."""
        with mlflow_errors(f"fetch {address}"):
            source = self.client.get_model_version_download_uri(*self.resolve(address))
            mlflow.artifacts.download_artifacts(
                source, dst_path=str(scratch), tracking_uri=self.uri
            )
        for weights in scratch.rglob(WEIGHTS_FILE):
            return weights.parent
        raise HandnetError(f"{address} is not a handnet model")

    def resolve(self, address: str) -> tuple[str, str]:
        """Name and version. MLflow's own lookup would ask the working directory's store."""
        parts = re.fullmatch(r"models:/([^/@]+)(?:@([^/]+)|/(\d+|latest))/?", address)
        if not parts:
            raise HandnetError(f"{address} is neither models:/NAME@ALIAS nor models:/NAME/VERSION")
        name, alias, version = parts.groups()
        with mlflow_errors(f"find {address}"):
            if alias:
                return name, str(self.client.get_model_version_by_alias(name, alias).version)
            if version == "latest":
                latest = self.client.get_registered_model(name).latest_versions
                return name, str(max((int(entry.version) for entry in latest), default=1))
        return name, version


def address_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"

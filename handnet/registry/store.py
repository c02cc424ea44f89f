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
from handnet.models.model_folder import WEIGHTS_FILE, model_digest
from handnet.registry.relocation import follow_moved_artifacts
from handnet.registry.rows import DATABASE

SQLITE = "sqlite:///"
EXPERIMENT = "handnet"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}  # the UI's training view
ARTIFACTS = "mlruns/handnet"  # beside a SQLite file, for all its experiments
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


def registry_uri() -> str | None:
    """None if it is the tracking store's own."""
    named = mlflow.get_registry_uri()
    is_set = os.environ.get("MLFLOW_REGISTRY_URI") or named != mlflow.get_tracking_uri()
    return named if is_set else None


class NoStoreError(HandnetError):
    pass


class Store:
    def __init__(
        self,
        uri: str,
        artifacts: Path | None = None,
        registry: str | None = None,
        experiment: str | None = None,
    ) -> None:
        self.uri = uri
        self.artifacts = artifacts  # None leaves the place to the server
        self.experiment = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
        with mlflow_errors("open its store"):
            self.client = mlflow.MlflowClient(uri, registry_uri=registry or uri)

    @classmethod
    def open(
        cls, project: Path = Path(), create: bool = False, experiment: str | None = None
    ) -> Self:
        """The stores that MLflow's variables name, else the one in the project's folder."""
        uri, registry = tracking_uri(), registry_uri()
        if registry and (registry_file := _database(registry, project)):
            registry = f"{SQLITE}{registry_file}"
        if not (database := _database(uri, project)):
            return cls(uri, None, registry, experiment)
        uri, artifacts = f"{SQLITE}{database}", database.parent / ARTIFACTS
        if database.exists():
            follow_moved_artifacts(database, ARTIFACTS)
        elif registry and not create:
            return cls(registry, None, registry, experiment)
        elif not create:
            raise NoStoreError(
                f"there is no {database}: work in the project's folder, or set MLFLOW_TRACKING_URI"
            )
        if not create:
            return cls(uri, artifacts, registry, experiment)
        with FileLock(f"{database}.lock"):  # processes that create the tables at once crash
            store = cls(uri, artifacts, registry, experiment)
            store.experiment_id()
        return store

    def experiment_id(self) -> str:
        with mlflow_errors("open the experiment"):
            experiment = self.client.get_experiment_by_name(self.experiment)
            if experiment is None:
                location = self.artifacts.as_uri() if self.artifacts else None
                return self.client.create_experiment(self.experiment, location, EXPERIMENT_TAGS)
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
            name, number = self.resolve(address)
            digest = self.client.get_model_version(name, number).tags.get(DIGEST_TAG)
            source = self.client.get_model_version_download_uri(name, number)
            mlflow.artifacts.download_artifacts(
                source, dst_path=str(scratch), tracking_uri=self.uri
            )
        for weights in scratch.rglob(WEIGHTS_FILE):
            if digest and model_digest(weights.parent) != digest:
                raise HandnetError(f"{address} is damaged: its digest is not the registered one")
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


def _database(uri: str, project: Path) -> Path | None:
    is_file = uri.startswith(SQLITE) and "?" not in uri
    return (project / uri.removeprefix(SQLITE)).resolve() if is_file else None


def address_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"

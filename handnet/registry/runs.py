"""A training run as MLflow shows it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from handnet.files import digest_json, digest_path
from handnet.registry.store import Store, mlflow_errors
from handnet.training.history import Record

REPORT_TAG = "report.digest"
ORIGIN_TAG = "copy_of_run"


@dataclass(frozen=True)
class RunDescription:
    name: str
    params: dict[str, str]
    tags: dict[str, str]


@dataclass(frozen=True)
class Run:
    store: Store
    id: str

    @classmethod
    @contextmanager
    def start(cls, store: Store, description: RunDescription) -> Iterator[Self]:
        """A new run, whose final status says how the block ended."""
        client = store.client
        with mlflow_errors("start a run"):
            run_id = client.create_run(
                store.experiment_id(), tags=description.tags, run_name=description.name
            ).info.run_id
            client.log_batch(run_id, params=[Param(*pair) for pair in description.params.items()])
        try:
            yield cls(store, run_id)
        except BaseException as error:
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client.set_terminated(run_id)

    @classmethod
    def find_or_copy(
        cls, store: Store, run_id: str, description: RunDescription, history: list[Record]
    ) -> Self:
        """The run that trained a model, rebuilt from its records in a store that lacks it."""
        try:
            if store.client.get_run(run_id).info.lifecycle_stage == "active":
                return cls(store, run_id)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        query = f"tags.{ORIGIN_TAG} = '{run_id}' and status = 'FINISHED'"
        for copy in store.client.search_runs([store.experiment_id()], query):
            return cls(store, copy.info.run_id)
        with cls.start(store, description) as run:
            store.client.set_tag(run.id, ORIGIN_TAG, run_id)
            run.log(history)
        return run

    def log(self, records: list[Record]) -> None:
        self._log_metrics([(*pair, r.step) for r in records for pair in r.metrics.items()])

    def log_test_results(self, metrics: dict[str, float], pictures: Path) -> None:
        """Add the figures and pictures, unless the run has these very ones."""
        client, digest = self.store.client, digest_json([metrics, digest_path(pictures)])
        if client.get_run(self.id).data.tags.get(REPORT_TAG) != digest:
            self._log_metrics([(f"test/{name}", value, 0) for name, value in metrics.items()])
            client.log_artifacts(self.id, str(pictures), pictures.name)
            client.set_tag(self.id, REPORT_TAG, digest)

    def _log_metrics(self, points: list[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        with mlflow_errors("log metrics"):
            self.store.client.log_batch(self.id, metrics)

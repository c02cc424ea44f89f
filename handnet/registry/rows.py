"""Telling whether a SQLite store has changed, without the seconds that MLflow takes to start."""

import sqlite3
from contextlib import closing
from pathlib import Path

from handnet.utils.files import digest_json

DATABASE = "mlflow.db"
RUN_TABLES = ("runs", "tags", "params", "latest_metrics")
MODEL_TABLES = ("model_versions", "model_version_tags", "registered_model_aliases")


def digest_rows(database: Path, run_id: str, model: str) -> str | None:
    """Of what it holds about a run and a registered model. None if that cannot be read."""
    queries = [f"SELECT * FROM {table} WHERE run_uuid = :run" for table in RUN_TABLES]
    queries += [f"SELECT * FROM {table} WHERE name = :model" for table in MODEL_TABLES]
    queries += ["SELECT experiment_id, name, lifecycle_stage FROM experiments"]
    values = {"run": run_id, "model": model}
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return digest_json([connection.execute(query, values).fetchall() for query in queries])
    except sqlite3.Error:
        return None

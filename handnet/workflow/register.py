"""The stage `register`. It adds only what the store lacks, so it may be repeated."""

import json
import os
import sys

from handnet.registry.rows import DATABASE, digest_rows
from handnet.utils.files import digest_json
from handnet.workflow.fingerprints import fingerprint
from handnet.workflow.paths import DIGEST_FILE, project_cache, project_root
from handnet.workflow.phase import Phase

STORE_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_NAME")


def register(phase: Phase) -> str:
    """Give MLflow the run, its report and the model, and return the run's id."""
    cache, database, key = project_cache(), project_root() / DATABASE, _receipt_key(phase)
    if key and (receipt := cache.get([key]).get(key)):
        run_id, name, rows = json.loads(receipt)
        if rows == digest_rows(database, run_id, name):
            print(f"{name} already holds these weights.")
            return run_id

    from handnet.workflow.publish import publish  # MLflow and PyTorch are slow to import

    run_id, name = publish(phase)
    if key and (rows := digest_rows(database, run_id, name)):
        cache.put({key: json.dumps([run_id, name, rows])})
    return run_id


def _receipt_key(phase: Phase) -> str | None:
    """All that goes into the store. None unless that is sure to be the project's own file."""
    # A program that has imported MLflow may have pointed it anywhere.
    is_elsewhere = "mlflow" in sys.modules or any(map(os.environ.get, STORE_VARIABLES))
    paths, settings, data = phase.paths, phase.settings, phase.data / DIGEST_FILE
    if is_elsewhere or settings.compute.storage or not data.exists():
        return None
    digests = [*map(project_cache().digest_path, (data, paths.model, paths.run, paths.reports))]
    own = fingerprint("register", phase.name, settings)
    return digest_json([own, settings.experiment, str(project_root()), digests])

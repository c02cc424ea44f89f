"""Stage: make sure that the MLflow store has the run, its report and the model.

It runs every time and adds only what is missing, because DVC cannot see into the store.
"""

from handnet.data.converted import read_dataset
from handnet.evaluation.report import METRICS_FILE, PICTURES
from handnet.files import read_json, write_json
from handnet.registry.publishing import Validation, challenge_champion, register
from handnet.registry.runs import Run
from handnet.registry.store import Store, mlflow_errors
from handnet.training.history import best_record
from pipelines.layout import project_root, start_marker
from pipelines.provenance import VALIDATION_TAG, read_run
from pipelines.stage import Stage, run_stage
from pipelines.starting import marker_content


def publish(stage: Stage) -> None:
    paths = stage.paths
    dataset = read_dataset(paths.dataset, ("val",))
    name = stage.phase.name or f"handnet-{'demo-' * dataset.generated}{dataset.name}"
    run_id, description, history = read_run(paths.run)
    validation = Validation(
        mAP=best_record(history).metrics["val/mAP"],
        digest=description.tags[VALIDATION_TAG],
        samples=dataset.splits["val"],
    )
    store = Store.open(project_root(), create=True)
    with mlflow_errors(f"register {name}"):
        run = Run.find_or_copy(store, run_id, description, history)
        run.log_test_results(read_json(paths.reports / METRICS_FILE), paths.reports / PICTURES)
        challenge_champion(store, register(run, name, paths.model), validation)
    stage.confirm_unchanged()
    if stage.phase_name == "pretrain":
        write_json(start_marker("pretrain"), marker_content(paths.model))


if __name__ == "__main__":
    run_stage("register", publish)

"""Stage: train a phase's model with Ray Train, and follow it in MLflow."""

import shutil
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from handnet.data.batches import steps_per_epoch
from handnet.data.converted import read_dataset
from handnet.errors import HandnetError
from handnet.files import digest_json, read_json, write_json
from handnet.models.hand_model import HandModel
from handnet.registry.runs import Run
from handnet.registry.store import Store
from handnet.training.history import Record, best_record, read_history
from handnet.training.loop import BEST_FOLDER, HISTORY_FILE
from handnet.training.start import initial_model
from pipelines.cluster import choose_placement, node_resources, ray_session
from pipelines.layout import WORK, project_root, start_marker
from pipelines.progress import training_progress
from pipelines.provenance import describe_run, start_tags, write_run
from pipelines.ray_training import Job, fit
from pipelines.stage import Stage, run_stage
from pipelines.starting import marker_content, starting_model


def train(stage: Stage) -> None:
    paths = stage.paths
    data_digest = stage.watch(paths.dataset)
    dataset = read_dataset(paths.dataset)
    store = Store.open(project_root(), create=True)
    model, origin = _first_model(stage, store)
    description = describe_run(stage, dataset, model)
    description = replace(description, tags=description.tags | origin)

    # Ray resumes whatever it finds under a name, so the name holds all that decides the result.
    identity = digest_json([stage.fingerprint, data_digest, origin.get("start.digest")])
    storage = project_root() / WORK / "checkpoints" / f"{stage.phase_name}-{identity[:16]}"
    with FileLock(f"{storage}.lock"), Run.start(store, description) as run:
        checkpoint = _fit(stage, model, len(dataset.splits["train"]), storage, run)
        stage.confirm_unchanged()
        history = read_history(checkpoint / HISTORY_FILE)
        shutil.copytree(checkpoint / BEST_FOLDER, paths.model)
        write_run(paths.run, run.id, description, history)
        _write_reports(paths.reports, history)
        shutil.rmtree(storage)
    best, last = best_record(history), history[-1]
    if last.epoch < stage.phase.epochs:
        print(f"Stopped early: no better validation mAP since epoch {best.epoch}.")
    print(f"Kept epoch {best.epoch}, with validation mAP {best.metrics['val/mAP']:.2f}.")


def _first_model(stage: Stage, store: Store) -> tuple[HandModel, dict[str, str]]:
    """The model before its first step, and the tags that say where it came from."""
    settings, is_finetuning = stage.settings, stage.phase_name == "finetune"
    start = settings.finetune.start if is_finetuning else "backbone"
    with starting_model(start) as folder:
        if is_finetuning and marker_content(folder) != read_json(start_marker(start)):
            raise HandnetError(f"the model at {start} changed during this run; run it again")
        model = initial_model(settings.model, stage.phase, settings.seed, folder)
        tags = start_tags(store, start, folder)
    weights = "its pretrained weights" if settings.model.pretrained else "random weights"
    print(
        f"Starting {model.config.model.backbone} from {tags['start.model'] if folder else weights}."
    )
    return model, tags


def _fit(stage: Stage, model: HandModel, image_count: int, storage: Path, run: Run) -> Path:
    compute, recipe = stage.settings.compute, stage.phase
    with ray_session():
        placement = choose_placement(compute, recipe.crops_per_pass, node_resources())
        print(f"Training on {placement}, sharing batches of {recipe.batch_size}.", flush=True)
        job = Job(
            model,
            stage.paths.dataset.resolve(),
            recipe,
            stage.settings.seed,
            placement,
            compute.mixed_precision,
            storage,
        )
        with training_progress(recipe.epochs, steps_per_epoch(recipe, image_count)) as show:

            def follow(records: list[Record]) -> None:
                run.log(records)
                for record in records:
                    show(record)

            return fit(job, follow)


def _write_reports(folder: Path, history: list[Record]) -> None:
    def row(record: Record) -> dict[str, float]:
        return {name.rpartition("/")[2]: round(value, 6) for name, value in record.metrics.items()}

    best = best_record(history)
    write_json(folder / "validation.json", {"epoch": best.epoch} | row(best))
    epochs = [{"epoch": r.epoch} | row(r) for r in history if r.is_validation]
    write_json(folder / "epochs.json", epochs)
    steps = [{"step": r.step} | row(r) for r in history if not r.is_validation]
    write_json(folder / "losses.json", steps)


if __name__ == "__main__":
    run_stage("train", train)

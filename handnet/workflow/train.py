"""The stage `train`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from handnet.config.settings import Recipe
from handnet.data.attributes import taught_attributes
from handnet.data.autoconfig import fitted_values
from handnet.data.loader import steps_per_epoch
from handnet.data.mixture import read_phase_data
from handnet.data.orientation import taught_orientation
from handnet.registry.mlflow_logger import MlflowLogger
from handnet.registry.runs import RunDescription
from handnet.structures import Dataset
from handnet.training.history import Record, TrainingEvent, best_record
from handnet.training.initial_weights import Start
from handnet.training.job import Job
from handnet.training.placement import choose_placement, local_node
from handnet.training.progress import training_progress
from handnet.training.run_folder import RunFolder
from handnet.utils.files import digest_json, replacing_in, write_json
from handnet.workflow.fingerprints import fingerprint
from handnet.workflow.paths import names_a_cluster, project_cache
from handnet.workflow.phase import Phase
from handnet.workflow.provenance import FOLDER_TAG, describe_run, holds_run, open_store, write_run
from handnet.workflow.start_model import DIGEST_TAG, MODEL_TAG, load_start, replayed_data
from handnet.workflow.workspace import alone_in, open_storage


def train(phase: Phase) -> None:
    """Train on `phase.data` and write `paths.model`. An interrupted run resumes."""
    settings, paths, store = phase.settings, phase.paths, open_store(phase.settings)
    data_digest, dataset = phase.watch(phase.data), read_phase_data(phase.data)
    start, tags = load_start(phase, store)
    # A run resumes whatever its folder holds, so the name holds all that decides the result.
    identity = [fingerprint("train", phase.name, settings), data_digest, tags.get(DIGEST_TAG)]
    name = f"{phase.name}-{digest_json(identity)[:16]}"
    if holds_run(paths, f"runs/{name}"):
        print(f"This training is already finished in {paths.model}.")
        return
    recipe, fitted = _announce(phase, dataset, start, tags[MODEL_TAG])
    run = RunFolder(open_storage(settings.compute) / f"runs/{name}")
    with alone_in(name), MlflowLogger(store) as logger:
        tags |= {FOLDER_TAG: f"runs/{name}"}
        description = describe_run(phase, dataset, run.key(), tags, start.structure, fitted)
        steps = steps_per_epoch(recipe, len(dataset.splits["train"]))
        del dataset  # each worker reads its own, and this process may be one
        logger.log(description, [])
        if run.history():
            print(f"This training is already finished in {run.folder}.")
        else:
            with ExitStack() as stack:
                events = _start_training(phase, start, run, stack)
                show = stack.enter_context(training_progress(recipe.epochs, steps))
                for event in events:
                    show(event)
                    if not isinstance(event, str):
                        logger.log(description, event)
        phase.confirm_unchanged()
        _write_outputs(phase, run, description)
        logger.set_status(description, "FINISHED")


def _announce(
    phase: Phase, dataset: Dataset, start: Start, origin: str
) -> tuple[Recipe, dict[str, str]]:
    """What the workers will make of the settings, and the values that were `auto`."""
    model, samples = phase.settings.model, dataset.splits["train"]
    weights = "its pretrained weights" if model.pretrained else "random weights"
    backbone = (start.structure or model).backbone
    print(f"Starting {backbone} from {origin if start.structure else weights}.")
    recipe = start.fit_recipe(phase.settings, phase.name, samples)
    fitted = {f"{phase.name}.{k}": str(v) for k, v in fitted_values(phase.own, recipe).items()}
    if fitted:
        print("Fitted to the data:", ", ".join(f"{key}={value}" for key, value in fitted.items()))
    folder = replayed_data(phase)
    earlier = read_phase_data(folder, ("train",)) if folder else None
    if earlier:
        print(f"{phase.settings.finetune.retain:.0%} of the crops replay {earlier.title}.")
    elif start.retained(phase.settings):
        print("Its earlier data is not at hand, so training holds to its outputs.")
    attributes = taught_attributes(dataset, earlier, recipe)
    orientation = taught_orientation(dataset, earlier, recipe, attributes)
    for notice in start.notices(model, recipe, attributes, orientation):
        print(notice)
    return recipe, fitted


def _start_training(
    phase: Phase, start: Start, run: RunFolder, stack: ExitStack
) -> Iterator[TrainingEvent]:
    """A lone local worker is this process. Anything else is Ray Train's, which `stack` ends."""
    compute, crops = phase.settings.compute, phase.own.crops_per_pass
    folders = [*filter(None, (phase.data, replayed_data(phase)))]

    def job(dataset: Callable[[], Path], earlier: Callable[[], Path] | None = None) -> Job:
        return Job(phase.settings, phase.name, start, dataset, placement, run, earlier)

    here = None if names_a_cluster() else local_node(compute)
    if here and (placement := choose_placement(compute, crops, [here])).workers == 1:
        events = job(*(folder.resolve for folder in folders)).train()
    else:
        from handnet.cluster.ray_train import train_on_workers
        from handnet.cluster.session import ray_session, reachable

        nodes = stack.enter_context(ray_session(compute, storage := open_storage(compute), here))
        placement = choose_placement(compute, crops, nodes)
        for folder in folders:
            phase.watch(folder)
        events = train_on_workers(job(*(reachable(f, storage, project_cache()) for f in folders)))
    print(f"Training on {placement}, sharing batches of {phase.own.batch_size}.", flush=True)
    return events


def _write_outputs(phase: Phase, run: RunFolder, description: RunDescription) -> None:
    history = run.history()
    assert history is not None
    best = best_record(history)
    with replacing_in(phase.paths.model) as draft:
        run.model.download(draft)
    _write_curves(phase.paths.reports, history, best)
    write_run(phase.paths.run, description, history)
    # Shared storage keeps the result, which must outlive a pod.
    (run.checkpoints if phase.settings.compute.storage else run.folder).clear()
    if history[-1].epoch < phase.own.epochs:
        print(f"Stopped early: no better validation score since epoch {best.epoch}.")
    print(f"Kept epoch {best.epoch}, with validation mAP {best.metrics['val/mAP']:.2f}.")


def _write_curves(folder: Path, history: list[Record], best: Record) -> None:
    def row(record: Record) -> dict[str, float]:
        return {name.split("/", 1)[-1]: round(value, 6) for name, value in record.metrics.items()}

    write_json(folder / "validation.json", {"epoch": best.epoch} | row(best))
    epochs = [{"epoch": r.epoch} | row(r) for r in history if r.is_validation]
    write_json(folder / "epochs.json", epochs)
    steps = [{"step": r.step} | row(r) for r in history if not r.is_validation]
    write_json(folder / "losses.json", steps)

"""`handnet.train` and `handnet.evaluate`."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from handnet.config.params import flatten
from handnet.config.presets import preset_settings
from handnet.config.settings import DataSettings, Settings
from handnet.data.ingest.convert import refuse_writing_into
from handnet.errors import HandnetError
from handnet.evaluation.scoring import ModelOptions, score_source
from handnet.models.model_folder import CONFIG_FILE, WEIGHTS_FILE
from handnet.structures import SPLITS
from handnet.utils.files import digest_json, list_files
from handnet.utils.outputs import Outputs
from handnet.workflow.convert import convert
from handnet.workflow.download import download
from handnet.workflow.evaluate import evaluate as evaluate_phase
from handnet.workflow.fingerprints import fingerprint
from handnet.workflow.inputs import check_inputs, check_output, phases_to_run
from handnet.workflow.paths import PARAMS, WORK, Paths, project_root
from handnet.workflow.phase import Phase
from handnet.workflow.register import register
from handnet.workflow.sources import local_paths, located_sources
from handnet.workflow.teach import teach
from handnet.workflow.train import train as train_phase
from handnet.workflow.workspace import alone_in


@dataclass(frozen=True)
class TrainingRun:
    """What `train` returns.

    Attributes:
        model: The model's folder, which `HandDetector.load` takes. Its `reports/` has the pictures.
        metrics: The test split's scores in percent, such as `AP50` and `mAP`.
        run_id: The run in MLflow.
    """

    model: Path
    metrics: dict[str, float]
    run_id: str


def train(
    source: str | Path | Sequence[str | Path | dict[str, Any]] | None,
    preset: str = "own",
    overrides: dict[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    replace: bool = False,
) -> TrainingRun:
    """Train, evaluate and register a detector, as `dvc repro` does. It needs no project.

    It keeps `work/` and the MLflow store in the current folder. The same call resumes a run that
    was interrupted, and does not train again after one that has finished.

    Args:
        source: The dataset to fine-tune on: a folder, an archive, a URL or an `s3://` address.
            A list is taken as `finetune.sources`, and `None` keeps the preset's own.
        preset: The recipe. One that pretrains does that first.
        overrides: Settings by their dotted keys, such as `{"finetune.epochs": 20}`.
        out: The model's folder. By default, a new one in `outputs/`.
        replace: Overwrite another job's model in `out`.
    """
    key = "finetune.source" if isinstance(source, str | Path) else "finetune.sources"
    changes = (overrides or {}) | ({} if source is None else {key: source})
    settings = preset_settings(preset, flatten(to_jsonable_python(changes)))
    check_inputs(settings)
    model = Path(out).expanduser().resolve() if out else _new_folder(settings)
    check_output(settings, model)
    named = [m for entry in located_sources(settings.finetune).values() for m in entry.mirrors]
    for path in local_paths(settings.finetune):
        refuse_writing_into(path, model)
    job = ["train", *named, digest_json(settings.model_dump(mode="json", exclude={"compute"}))]
    outputs = Outputs.of_folder(model, job, replace)
    for file in _own_files(model):
        outputs.claim(file)

    def record_outputs() -> None:
        for file in _own_files(model):
            outputs.record(file)

    key = digest_json(str(model))[:16]
    work = project_root() / WORK / "runs" / key
    pretrain = Phase("pretrain", settings, Paths.of("pretrain", work), preset=preset)
    paths = Paths.of("finetune", work)._replace(model=model, reports=model / "reports")
    finetune = Phase(
        "finetune", settings, paths, pretrain.paths.model, pretrain.paths.dataset, preset
    )
    with alone_in(f"model-{key}"), _scratch(work / WORK):
        if settings.finetune.start == "pretrain":
            _run_phase(pretrain)
        return _run_phase(finetune, record_outputs)


def evaluate(
    source: str | Path,
    model: str | Path,
    *,
    split: str = "test",
    hands: str | list[str] | None = None,
    device: str | None = None,
    image_size: int | None = None,
    tiles: bool = False,
) -> dict[str, float]:
    """Score a model on a dataset, and return the metrics in percent, such as `AP50` and `mAP`.

    Images that the model has trained on are left out.

    Args:
        source: Any source that `train` takes.
        model: A model folder, an `.onnx` file, a `models:/` address or a detections file.
        split: `train`, `val` or `test`.
        hands: The classes that are hands, or `all`. By default, those of the model's own training.
        device: `cpu` or `cuda`. By default, a GPU if there is one.
        image_size: The longer side at which the model looks, in place of its own.
        tiles: Also look at overlapping parts of each image, for small hands.
    """
    if split not in SPLITS:
        raise HandnetError(f"the split must be train, val or test, not {split}")
    settings = DataSettings.model_validate({"hands": hands})
    options = ModelOptions(device, image_size, tiles)
    with score_source(str(source), str(model), split, settings, options, PARAMS) as report:
        return report.metrics()


def _run_phase(phase: Phase, after_writing: Callable[[], object] = list) -> TrainingRun:
    download(phase)
    convert(phase)
    teach(phase)
    train_phase(phase)
    after_writing()
    metrics = evaluate_phase(phase)
    after_writing()
    return TrainingRun(phase.paths.model, metrics, register(phase))


@contextmanager
def _scratch(copies: Path) -> Iterator[None]:
    """For copies of the datasets, which a killed run may also have left."""
    shutil.rmtree(copies, ignore_errors=True)
    try:
        yield
    finally:
        shutil.rmtree(copies, ignore_errors=True)


def _new_folder(settings: Settings) -> Path:
    """Named by all that decides the model, so that no call overwrites another's."""
    phases = phases_to_run(settings)
    stages = [
        fingerprint(s, p, settings)
        for s in ("download", "convert", "teach", "train")
        for p in phases
    ]
    name = "-".join([*located_sources(settings.finetune)][:3])
    return project_root() / "outputs" / f"{name}-{digest_json(stages)[:8]}"


def _own_files(model: Path) -> list[Path]:
    reports = list_files(model / "reports") if (model / "reports").is_dir() else ()
    return [model / WEIGHTS_FILE, model / CONFIG_FILE, *reports]

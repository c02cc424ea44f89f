"""Every row with every seed: preparing the runs, following them, and telling MLflow."""

import shutil
from pathlib import Path
from typing import NamedTuple

import ray

from benchmarks.ablation import workers
from benchmarks.ablation.rows import ROWS, Row
from handnet.cluster.remote_task import RemoteTask
from handnet.cluster.session import reachable
from handnet.config.settings import PHASES, PhaseName, Settings
from handnet.data.mixture import read_phase_data
from handnet.registry.mlflow_logger import MlflowLogger
from handnet.registry.publishing import log_finished_run
from handnet.registry.runs import RunDescription
from handnet.registry.store import mlflow_errors
from handnet.structures import Dataset
from handnet.training.history import Record, validations
from handnet.training.initial_weights import Start
from handnet.training.job import Job
from handnet.training.placement import Placement
from handnet.training.run_folder import RunFolder
from handnet.utils.files import digest_json, digest_path
from handnet.workflow.convert import convert
from handnet.workflow.download import download
from handnet.workflow.fingerprints import fingerprint
from handnet.workflow.paths import WORK, Paths, project_cache, project_root
from handnet.workflow.phase import Phase
from handnet.workflow.provenance import FOLDER_TAG, open_store, origin_tags, settings_params
from handnet.workflow.workspace import open_storage


class Data(NamedTuple):
    folder: Path
    digest: str
    dataset: Dataset
    tags: dict[str, str]


class Replicate(NamedTuple):
    """One row with one seed."""

    row: Row
    settings: Settings
    run: RunFolder
    description: RunDescription


class Study:
    """A run's folder is named by all that decides its result, so the same command continues it."""

    def __init__(self, preset: Settings, seeds: int) -> None:
        self.preset, self.storage = preset, open_storage(preset.compute)
        self.store = open_store(preset)
        self.data = {phase: _prepare_data(preset, phase) for phase in PHASES}
        self.replicates: dict[str, Replicate] = {}
        for seed in range(preset.seed, preset.seed + seeds):
            for row in ROWS:
                self.replicates[_name(row, seed)] = self._replicate(row, seed)

    def run(self, placement: Placement, room: int) -> dict[str, str]:
        """Returns why a run failed, by its name."""
        ray.cloudpickle.register_pickle_by_value(workers)
        failures: dict[str, str] = {}
        with MlflowLogger(self.store) as logger:
            orders, backbone = self._orders(placement), [ray.put(Start.load(self.preset.model))]
            for name, event in RemoteTask(workers.run_all, orders, backbone, room):
                description = self.replicates[name].description
                if isinstance(event, str):
                    print(f"{name}: {event}", flush=True)
                elif isinstance(event, list):
                    logger.log(description, event)
                    for record in validations(event)[-1:]:
                        score = record.metrics["val/mAP"]
                        print(f"{name}: epoch {record.epoch}, val mAP {score:.2f}", flush=True)
                else:
                    failures |= {name: str(event)} if event else {}
                    logger.set_status(description, "FAILED" if event else "FINISHED")
                    print(f"{name}: {'failed' if event else 'finished'}", flush=True)
        return failures

    def history(self, name: str) -> list[Record]:
        return self.replicates[name].run.history() or []

    def collect(self, name: str, folder: Path) -> None:
        """Fetch a finished run's report, and give MLflow whatever it lacks."""
        _, _, run, description = self.replicates[name]
        (run.folder / workers.REPORT).download(folder)
        with mlflow_errors("take the runs; run the same command again"):
            log_finished_run(self.store, description, self.history(name), folder)

    def _replicate(self, row: Row, seed: int) -> Replicate:
        settings, data = row.settings(self.preset, seed), self.data[row.phase]
        start = self.replicates[_name(row.start, seed)].description if row.start else None
        stages = [fingerprint(stage, row.phase, settings) for stage in ("train", "evaluate")]
        identity = digest_json([stages, data.digest, start and start.tags[FOLDER_TAG]])
        folder = f"ablations/{_name(row, seed)}-{identity[:16]}"
        run = RunFolder(self.storage / folder)
        tags = data.tags | {FOLDER_TAG: folder, "ablation.row": row.name}
        params = settings_params(settings, row.phase)
        return Replicate(
            row, settings, run, RunDescription(run.key(), _name(row, seed), params, tags)
        )

    def _orders(self, placement: Placement) -> dict[str, workers.Order]:
        datasets = {
            p: reachable(d.folder, self.storage, project_cache()) for p, d in self.data.items()
        }
        return {
            name: workers.Order(
                Job(settings, row.phase, Start(None, {}), datasets[row.phase], placement, run),
                _name(row.start, settings.seed) if row.start else None,
            )
            for name, (row, settings, run, _) in self.replicates.items()
        }


def _name(row: Row, seed: int) -> str:
    return f"{row.name}-seed{seed}"


def _prepare_data(preset: Settings, phase: PhaseName) -> Data:
    """Beside the pipeline's own copy, which follows params.yaml."""
    work = project_root() / WORK / "ablation" / phase
    paths = Paths.of(phase)._replace(raw=work / "raw", dataset=work / "dataset")
    shutil.rmtree(work, ignore_errors=True)
    download(stage := Phase(phase, preset, paths))
    convert(stage)
    dataset = read_phase_data(paths.dataset)
    return Data(paths.dataset, digest_path(paths.dataset), dataset, origin_tags(phase, dataset))

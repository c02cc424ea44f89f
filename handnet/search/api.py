"""The calls behind `python -m tune`."""

import os
import subprocess
import sys
from pathlib import Path

from handnet.cluster.ray_internals import is_submitted_job
from handnet.cluster.session import ray_session
from handnet.config.editing import change_params
from handnet.config.params import load_settings
from handnet.config.settings import PhaseName
from handnet.errors import HandnetError
from handnet.registry.store import Store
from handnet.search.plan import start_variants
from handnet.search.search import Search
from handnet.search.space import Changes, Space
from handnet.search.state import Budget
from handnet.search.tracking import read_winner
from handnet.training.placement import choose_trial_placement
from handnet.workflow.paths import PARAMS, project_root
from handnet.workflow.start_model import start_of
from handnet.workflow.workspace import open_storage


def search(
    space: Path,
    phase: PhaseName = "pretrain",
    *,
    trials: int | None = None,
    seconds: float | None = None,
    workers: int = 1,
    gpu_share: float = 1.0,
    parallel: int | None = None,
    apply: bool = False,
) -> Changes:
    """Search for better settings than the project's, and return the winner's by their keys.

    Args:
        space: A YAML file of what to vary.
        phase: `pretrain` or `finetune`.
        trials: Trials in all. With no budget, a search keeps its last one, or runs 20.
        seconds: Time in all.
        workers: Workers for each trial.
        gpu_share: The fraction of a GPU that a lone worker takes.
        parallel: Trials at once, at most.
        apply: Write the winner's keys into `params.yaml`.
    """
    if workers > 1 and gpu_share < 1:
        raise HandnetError("the workers of one trial cannot share a GPU; drop --gpu-share")
    if apply and is_submitted_job():
        raise HandnetError("a job's params.yaml is a copy; run --apply --from RUN_ID at home")
    settings = load_settings(PARAMS)
    searched = Space.load(space, settings, phase)
    searched.require_crops(workers)
    if idle := searched.idle_keys():
        print(f"Not searched, since they have no effect here: {', '.join(idle)}.")
    budget = Budget(trials=trials, seconds=seconds) if trials or seconds is not None else None
    with ray_session(settings.compute, open_storage(settings.compute)) as nodes:
        room = choose_trial_placement(settings.compute, nodes, workers, gpu_share, parallel)
        _prepare_inputs(searched)
        winner = Search(searched).run(budget, *room)
    return _conclude(winner.changes, apply)


def winner_of(run_id: str, *, apply: bool = False) -> Changes:
    """The same for a search that has ended, by its parent run in MLflow."""
    return _conclude(read_winner(Store.open(project_root()), run_id), apply)


def _conclude(changes: Changes, apply: bool) -> Changes:
    if apply:
        change_params(PARAMS, changes)
    heading = "Wrote into params.yaml:" if apply else "--apply would write into params.yaml:"
    print(heading, *(f"{key}: {value}" for key, value in changes.items()), sep="\n  ")
    return changes


def _prepare_inputs(space: Space) -> None:
    """Have DVC make the phase's dataset, and the pretrained model if any trial starts from that."""
    stage = "teach" if space.settings.phase(space.phase).teacher else "convert"
    targets = ["pipelines/dvc.yaml:" * (space.phase == "pretrain") + f"{stage}-{space.phase}"]
    if any(start_of(variant, space.phase) == "pretrain" for variant in start_variants(space)):
        targets.append("pipelines/dvc.yaml:register-pretrain")
    here = Path.cwd()
    if not any((folder / ".git").exists() for folder in (here, *here.parents)):  # as in a Ray job
        _dvc("config", "--local", "core.no_scm", "true")
    _dvc("repro", "--quiet", *targets)


def _dvc(*arguments: str) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # stages call `python`
    command = [sys.executable, "-m", "dvc", *arguments]
    if subprocess.run(command, env=os.environ | {"PATH": path}).returncode:
        raise HandnetError(f"`dvc {' '.join(arguments)}` failed, so the search has no data")

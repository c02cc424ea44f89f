"""A search, described so that any node can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ray

from handnet.config.settings import PhaseName, Settings
from handnet.models.backbones.timm_backbone import body_options
from handnet.search.space import Space
from handnet.search.state import Trial
from handnet.training.job import Job
from handnet.training.placement import Placement
from handnet.training.run_folder import RunFolder
from handnet.utils.storage import Folder
from handnet.workflow.start_model import start_of


def start_variants(space: Space) -> list[Settings]:
    """Settings for each set of first weights that a trial may need."""
    parts = "architecture", "backbone", "pretrained", "stages", "window", "neck"
    keys = *(f"model.{part}" for part in parts), "finetune.start", f"{space.phase}.loss.reconstruct"
    variants = [space.settings, *map(space.settings_of, space.combinations(keys))]
    return list({start_key(variant, space.phase): variant for variant in variants}.values())


def start_key(settings: Settings, phase: PhaseName) -> str:
    """Equal for trials that begin with the same weights."""
    start, model = start_of(settings, phase), settings.model
    if start == "backbone":
        start += f" {model.backbone} {model.pretrained} {body_options(model)}"
    return f"{start} {settings.phase(phase).loss.reconstruct}"


@dataclass(frozen=True)
class Plan:
    space: Space
    starts: dict[str, ray.ObjectRef]  # by `start_key`
    dataset: Callable[[], Path]
    placement: Placement
    slots: int  # trials at once
    folder: Folder
    earlier: Callable[[], Path] | None = None  # pretraining's dataset

    def job(self, trial: Trial) -> Job:
        settings, phase = self.space.settings_of(trial.changes), self.space.phase
        start = ray.get(self.starts[start_key(settings, phase)])
        run = run_folder(self.folder, trial)
        earlier = self.earlier if start_of(settings, phase) == "pretrain" else None
        return Job(settings, phase, start, self.dataset, self.placement, run, earlier)


def run_folder(search: Folder, trial: Trial) -> RunFolder:
    return RunFolder(search / "trials" / str(trial.number))

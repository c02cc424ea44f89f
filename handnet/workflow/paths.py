"""Where the stages keep their files. The two dvc.yaml files name the same paths."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from handnet.config.settings import PhaseName
from handnet.data.download.locations import local_path
from handnet.utils.cache import Cache

PARAMS = Path("params.yaml")
WORK = Path("work")
DIGEST_FILE = ".digest"  # of the folder that holds it; DVC reads this in place of the images


def project_root() -> Path:
    """The user's own folder, also when `dvc exp run --temp` works in a copy that it deletes."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def project_cache() -> Cache:
    return Cache((project_root() / WORK).resolve() / "cache.db")


def names_a_cluster() -> bool:
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


def in_project(source: str) -> str:
    """A relative path anchored in the project; an address unchanged."""
    path = local_path(source)
    return str(project_root() / path) if path else source


def start_marker(start: str) -> Path:
    """Fine-tuning depends on this file, which only for `pretrain` is another stage's output.

    That is how DVC comes to run pretraining, or to skip it.
    """
    return Path(os.path.normpath(f"{WORK}/start/from-{start}/model.json"))


def fingerprint_file(stage: str, phase: PhaseName) -> Path:
    return WORK / "inputs" / f"{phase}-{stage}.json"


class Paths(NamedTuple):
    """Where a phase keeps its files."""

    raw: Path
    dataset: Path
    model: Path
    run: Path
    reports: Path

    @property
    def taught(self) -> Path:
        return self.dataset.with_name("taught")

    @property
    def teacher_cache(self) -> Path:
        return self.dataset.with_name("teacher")

    @classmethod
    def of(cls, phase: PhaseName, root: Path = Path()) -> Self:
        work, outputs = root / WORK / phase, root / "outputs" / phase
        reports = root / "reports" / phase
        return cls(work / "raw", work / "dataset", outputs / "model", outputs / "run", reports)

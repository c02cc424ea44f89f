"""What every stage is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from handnet.config.settings import PhaseName, PhaseSettings, Settings
from handnet.errors import HandnetError
from handnet.workflow.paths import DIGEST_FILE, Paths, project_cache


@dataclass
class Phase:
    """Pretraining or fine-tuning, with its settings and its files.

    Attributes:
        name: `pretrain` or `finetune`.
        settings: All the settings, as in `params.yaml`.
        paths: The folders `raw`, `dataset`, `taught`, `model`, `run` and `reports`.
        pretrained: The model that `finetune.start: pretrain` means.
    """

    name: PhaseName
    settings: Settings
    paths: Paths
    pretrained: Path = Paths.of("pretrain").model
    pretraining_data: Path = Paths.of("pretrain").dataset  # which fine-tuning may replay
    preset: str | None = None  # for MLflow; None takes the one nearest to the settings
    changed_inputs: Callable[[], list[str]] | None = None  # set under DVC
    _digests: dict[Path, str] = field(default_factory=dict, init=False)

    @property
    def own(self) -> PhaseSettings:
        """This phase's section of the settings."""
        return self.settings.phase(self.name)

    @property
    def data(self) -> Path:
        """The folder to train and score on."""
        return self.paths.taught if self.own.teacher else self.paths.dataset

    def watch(self, path: Path) -> str:
        """Add an earlier stage's output to what must not change, and return its digest."""
        if path not in self._digests:
            digest, noted = project_cache().digest_path(path), path / DIGEST_FILE
            if self.changed_inputs and noted.exists() and noted.read_text() != digest:
                # Their images are links to one another. DVC rebuilds those that lack this file.
                for folder in (self.paths.raw, self.paths.dataset, self.paths.taught):
                    (folder / DIGEST_FILE).unlink(missing_ok=True)
                raise HandnetError(f"{path} has been edited. Run `dvc repro` to rebuild it.")
            self._digests[path] = digest
        return self._digests[path]

    def confirm_unchanged(self) -> None:
        """Call it before writing results: DVC records the inputs as they are when a stage ends."""
        digest = project_cache().digest_path
        changed = [str(path) for path, old in self._digests.items() if digest(path) != old]
        self._digests.clear()
        if changed := (self.changed_inputs or list)() + changed:
            raise HandnetError(
                f"{' and '.join(changed)} changed during this run, so its result is not recorded. "
                "Run it again; if you undo the change first, training goes on from its last "
                "checkpoint."
            )

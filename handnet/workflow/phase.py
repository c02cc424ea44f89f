"""What every stage is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from handnet.config.settings import PhaseName, PhaseSettings, Settings
from handnet.errors import HandnetError
from handnet.utils.files import digest_path
from handnet.workflow.paths import Paths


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
            self._digests[path] = digest_path(path)
        return self._digests[path]

    def confirm_unchanged(self) -> None:
        """Call it before writing results: DVC records the inputs as they are when a stage ends."""
        changed = [str(path) for path, old in self._digests.items() if digest_path(path) != old]
        self._digests.clear()
        if changed := (self.changed_inputs or list)() + changed:
            raise HandnetError(
                f"{' and '.join(changed)} changed during this run, so its result is not recorded. "
                "Run it again; if you undo the change first, training goes on from its last "
                "checkpoint."
            )

"""What a run measures as it goes."""

import json
import math
import re
import time
from dataclasses import asdict, dataclass, field

from handnet.config.settings import Recipe
from handnet.evaluation.sources import of_each_source

HISTORY_FILE = "history.json"


@dataclass(frozen=True)
class Record:
    """Averages over the last few steps, or an epoch's validation metrics."""

    step: int
    epoch: int
    metrics: dict[str, float]
    seconds: float = 0.0  # that those steps, or that validation, took
    timestamp: float = field(default_factory=time.time)

    @property
    def is_validation(self) -> bool:
        return "val/mAP" in self.metrics

    @property
    def position(self) -> tuple[int, bool]:
        """Orders a run's records. One that is measured again after a resumption has the same."""
        return self.step, self.is_validation


TrainingEvent = list[Record] | str  # measurements, or a notice for the user


def validations(history: list[Record]) -> list[Record]:
    return [record for record in history if record.is_validation]


def accuracies(metrics: dict[str, float]) -> dict[str, float]:
    """Of a validation, by attribute."""
    names = (re.fullmatch(r"val/(\w+)_accuracy", name) for name in metrics)
    return {name[1]: metrics[name[0]] for name in names if name}


def mean_precision(metrics: dict[str, float]) -> float:
    """Of several sources, the geometric mean of their mAPs, which a collapse on one drags down."""
    each = [*of_each_source(metrics, "mAP", "val/").values()] or [metrics["val/mAP"]]
    return float(math.prod(each) ** (1 / len(each)))


def score(metrics: dict[str, float]) -> float:
    """What models are compared by: mAP, times the fraction of hands with each attribute right."""
    return mean_precision(metrics) * math.prod(
        value / 100 for value in accuracies(metrics).values()
    )


def rank(metrics: dict[str, float]) -> tuple[float, float]:
    """mAP parts models that get some attribute always wrong."""
    return score(metrics), metrics["val/mAP"]


def best_record(history: list[Record]) -> Record:
    """The earliest validation with the highest score."""
    return max(validations(history), key=lambda record: rank(record.metrics))


def is_finished(history: list[Record], recipe: Recipe) -> bool:
    epochs = len(validations(history))
    return epochs > 0 and (
        epochs >= recipe.epochs or epochs - best_record(history).epoch == recipe.patience
    )


def unseen(records: list[Record], history: list[Record]) -> list[Record]:
    """Those that come after the history. A resumed run repeats the steps since its checkpoint."""
    return [r for r in records if not history or r.position > history[-1].position]


def encode_history(history: list[Record]) -> bytes:
    return json.dumps([asdict(record) for record in history]).encode()


def decode_history(content: bytes) -> list[Record]:
    return [Record(**values) for values in json.loads(content)]

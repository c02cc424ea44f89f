"""What a run measures as it goes."""

from dataclasses import asdict, dataclass
from pathlib import Path

from handnet.files import read_json, write_json


@dataclass(frozen=True)
class Record:
    """Averages over the last few steps, or an epoch's validation metrics."""

    step: int
    epoch: int
    metrics: dict[str, float]

    @property
    def is_validation(self) -> bool:
        return "val/mAP" in self.metrics


def best_record(history: list[Record]) -> Record:
    """The earliest validation with the highest mAP."""
    return max((r for r in history if r.is_validation), key=lambda r: r.metrics["val/mAP"])


def write_history(path: Path, history: list[Record]) -> None:
    write_json(path, [asdict(record) for record in history], indent=None)


def read_history(path: Path) -> list[Record]:
    return [Record(**values) for values in read_json(path)]

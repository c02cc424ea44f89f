"""One split's full evaluation: the figures, the curves and the pictures."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handnet.config.settings import VivaSettings
from handnet.errors import HandnetError
from handnet.evaluation import plots, sheets
from handnet.evaluation.attributes import attribute_metrics, score_attributes
from handnet.evaluation.coco import USUAL_CAP, score_coco
from handnet.evaluation.orientation import orientation_metrics
from handnet.evaluation.oxford import official_ap
from handnet.evaluation.pr_curve import Case, PRCurve
from handnet.evaluation.proposals import proposal_curve
from handnet.evaluation.sources import (
    AGREEMENT,
    MODEL_LABELLED,
    Metrics,
    false_alarm_rate,
    judgeable,
)
from handnet.evaluation.viva import viva_metrics
from handnet.inference.detector import HandDetector
from handnet.structures import Dataset, Detections, Sample, has_hands
from handnet.utils.files import list_files, replacing_in, write_json

METRICS_FILE = "metrics.json"
PICTURES = "pictures"
TABLES = ("metrics", "attributes", "precision_recall", "recall_fppi", "proposals")
SHEETS = ("detections", "misses", "false_alarms", "wrong_*", "reconstructions")
DRAWINGS = (*TABLES[2:], "confusion_*", *SHEETS)


def report_files(folder: Path) -> list[Path]:
    """Those in the folder that a report may replace."""
    paths = [folder / f"{name}.json" for name in TABLES]
    paths += [path for name in DRAWINGS for path in (folder / PICTURES).glob(f"{name}.png")]
    return [path for path in paths if path.exists()]


def scorable_samples(dataset: Dataset, split: str) -> list[Sample]:
    samples = dataset.splits[split]
    if not has_hands(samples):
        raise HandnetError(f"the {split} split of {dataset.name} has no labelled hand")
    return samples


class BaseReport(ABC):
    @abstractmethod
    def metrics(self) -> Metrics:
        """In percent."""

    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def draw(self, pictures: Path) -> None: ...

    def tables(self) -> dict[str, Any]:
        """Those besides the metrics, by the names in TABLES."""
        return {}

    def write(self, folder: Path) -> list[Path]:
        """Returns its files, which replace earlier ones only when all are made."""
        with replacing_in(folder) as draft:
            for name, table in ({"metrics": self.metrics()} | self.tables()).items():
                write_json(draft / f"{name}.json", table)
            (draft / PICTURES).mkdir()
            self.draw(draft / PICTURES)
            return [folder / path.relative_to(draft) for path in list_files(draft)]


def in_words(title: str, figures: Metrics) -> str:
    return f"{title}: " + ", ".join(f"{name} {value:.2f}" for name, value in figures.items())


@dataclass
class Report(BaseReport):
    dataset: Dataset
    split: str
    detections: list[Detections]
    levels: VivaSettings = field(default_factory=VivaSettings)
    proposals: list[Detections] | None = None
    detector: HandDetector | None = None

    def __post_init__(self) -> None:
        self.samples = scorable_samples(self.dataset, self.split)
        self.detections = [*map(judgeable, self.samples, self.detections)]
        self.coco = score_coco(self.samples, self.detections)
        self.attributes = score_attributes(self.samples, self.detections)
        self.pr_curve = PRCurve.of(map(Case.of, self.samples, self.detections), len(self.samples))
        self.coverage = proposal_curve(self.samples, self.proposals) if self.proposals else []

    @property
    def title(self) -> str:
        return f"{self.dataset.title}, {self.split}"

    @property
    def threshold(self) -> float:
        return self.detector.threshold if self.detector else self.coco.best_threshold

    def metrics(self) -> Metrics:
        metrics = self.coco.metrics | {"AR_fppi": self.pr_curve.average_recall}
        if self.dataset.name == "oxford":
            official = official_ap(self.samples, self.detections)
            metrics |= {} if official is None else {"AP_official": official}
        if self.dataset.name == "viva":
            metrics |= viva_metrics(self.samples, self.detections, self.levels)
        metrics |= attribute_metrics(self.attributes)
        metrics |= orientation_metrics(self.samples, self.detections, self.threshold)
        if self.detector:
            shown = (found.above(self.detector.threshold) for found in self.detections)
            metrics |= PRCurve.of(map(Case.of, self.samples, shown), len(self.samples)).last_point
            metrics |= false_alarm_rate(self.samples, self.detections, self.detector.threshold)
        if self.coverage:
            last = self.coverage[-1]
            metrics |= {"proposal_recall": last["recall"], "proposal_MABO": last["MABO"]}
        if self.dataset.is_model_labelled:
            metrics |= {MODEL_LABELLED: 100.0}
        return {name: round(value, 2) for name, value in metrics.items()}

    def summary(self) -> str:
        lines = {self.title: self.metrics()}
        lines |= {f"AP50 by {name}": s.average_precisions for name, s in self.attributes.items()}
        text = "\n".join(in_words(*line) for line in lines.items())
        if self.coco.cap > USUAL_CAP:
            text += (
                f"\nAn image has over {USUAL_CAP} hands, so COCO's cap on an image's detections is "
                f"raised to {self.coco.cap:,}."
            )
        return text + f"\n{AGREEMENT}" * self.dataset.is_model_labelled

    def tables(self) -> dict[str, Any]:
        return {
            "attributes": {name: scores.to_plain() for name, scores in self.attributes.items()},
            "precision_recall": self.coco.curves,
            "recall_fppi": self.pr_curve.recall_curve,
        } | ({"proposals": self.coverage} if self.coverage else {})

    def draw(self, pictures: Path) -> None:
        self._plot(pictures)
        self._draw_sheets(pictures)

    def _plot(self, pictures: Path) -> None:
        title, recalls = self.title, (self.pr_curve.recall_curve, self.pr_curve.average_recall)
        plots.plot_precision_recall(self.coco, title, pictures / "precision_recall.png")
        plots.plot_recall_fppi(*recalls, title, pictures / "recall_fppi.png")
        for name, scores in self.attributes.items():
            plots.plot_confusion(name, scores, title, pictures / f"confusion_{name}.png")
        if self.coverage:
            plots.plot_proposals(self.coverage, title, pictures / "proposals.png")

    def _draw_sheets(self, pictures: Path) -> None:
        title = self.title
        judged = self.samples, self.detections, self.threshold
        sheets.draw_detections(*judged, title, pictures / "detections.png")
        misses, alarms = sheets.find_mistakes(*judged)
        sheets.draw_mistakes(misses, f"{title}: largest misses", pictures / "misses.png")
        sheets.draw_mistakes(alarms, f"{title}: surest false alarms", pictures / "false_alarms.png")
        for name in self.attributes:
            wrong = sheets.find_wrong_values(*judged, name)
            sheets.draw_mistakes(wrong, f"{title}: wrong {name}", pictures / f"wrong_{name}.png")
        if self.detector:
            drawers, path = {"reconstruction": self.detector}, pictures / "reconstructions.png"
            sheets.draw_reconstructions(self.samples, drawers, title, path)

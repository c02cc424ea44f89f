"""One split's full evaluation: the figures, the curves and the pictures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rich.progress import track

from handnet.data import oxford
from handnet.errors import HandnetError
from handnet.evaluation import plots, sheets
from handnet.evaluation.coco import score_coco
from handnet.evaluation.oxford import official_ap
from handnet.evaluation.proposals import COUNTS, proposal_curve
from handnet.files import write_json
from handnet.inference.detector import HandDetector
from handnet.structures import Dataset, Detections, Sample

METRICS_FILE = "metrics.json"
PICTURES = "pictures"


def scorable_samples(dataset: Dataset, split: str) -> list[Sample]:
    samples = dataset.splits[split]
    if not any(sample.hands for sample in samples):
        raise HandnetError(f"the {split} split of {dataset.name} has no labelled hand")
    return samples


@dataclass
class Report:
    dataset: Dataset
    split: str
    detections: list[Detections]
    proposals: list[Detections] | None = None
    detector: HandDetector | None = None

    def __post_init__(self) -> None:
        self.samples = scorable_samples(self.dataset, self.split)
        self.coco = score_coco(self.samples, self.detections)
        self.coverage = proposal_curve(self.samples, self.proposals) if self.proposals else []

    @classmethod
    def of_detector(cls, dataset: Dataset, split: str, detector: HandDetector) -> Self:
        samples = track(scorable_samples(dataset, split), "Detecting", transient=True)
        results = [detector.detect_with_proposals(s.path, max(COUNTS)) for s in samples]
        hands, proposals = (list(column) for column in zip(*results, strict=True))
        return cls(dataset, split, hands, proposals, detector)

    @property
    def title(self) -> str:
        return f"{'generated ' * self.dataset.generated}{self.dataset.name}, {self.split}"

    def metrics(self) -> dict[str, float]:
        """In percent."""
        metrics = dict(self.coco.metrics)
        if self.dataset.name == oxford.NAME:
            official = official_ap(self.samples, self.detections)
            metrics |= {} if official is None else {"AP_official": official}
        if self.coverage:
            last = self.coverage[-1]
            metrics |= {"proposal_recall": last["recall"], "proposal_MABO": last["MABO"]}
        return {name: round(value, 2) for name, value in metrics.items()}

    def summary(self) -> str:
        return f"{self.title}: " + ", ".join(f"{n} {v:.2f}" for n, v in self.metrics().items())

    def write(self, folder: Path) -> None:
        write_json(folder / METRICS_FILE, self.metrics())
        write_json(folder / "precision_recall.json", self.coco.curves)
        pictures, title = folder / PICTURES, self.title
        pictures.mkdir(exist_ok=True)
        plots.plot_precision_recall(self.coco, title, pictures / "precision_recall.png")

        threshold = self.detector.threshold if self.detector else self.coco.best_threshold
        judged = self.samples, self.detections, threshold
        sheets.draw_detections(*judged, title, pictures / "detections.png")
        misses, alarms = sheets.find_mistakes(*judged)
        sheets.draw_mistakes(misses, f"{title}: largest misses", pictures / "misses.png")
        sheets.draw_mistakes(alarms, f"{title}: surest false alarms", pictures / "false_alarms.png")
        if self.detector:
            write_json(folder / "proposals.json", self.coverage)
            plots.plot_proposals(self.coverage, title, pictures / "proposals.png")
            sheets.draw_reconstructions(
                self.samples, self.detector, title, pictures / "reconstructions.png"
            )

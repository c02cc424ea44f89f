"""Running a detector on a split, of one dataset, of images without hands or of a mixture."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handnet.config.settings import VivaSettings
from handnet.errors import HandnetError
from handnet.evaluation import sheets
from handnet.evaluation.held_out import without_seen
from handnet.evaluation.proposals import COUNTS
from handnet.evaluation.report import BaseReport, Report, in_words
from handnet.evaluation.sources import Metrics, across_sources, false_alarm_rate
from handnet.inference.detector import HandDetector
from handnet.structures import Dataset, Detections, Sample, by_source, has_hands
from handnet.utils.progress import with_progress


def report_on(
    dataset: Dataset, split: str, detector: HandDetector, levels: VivaSettings
) -> BaseReport:
    """Of the images that it has not trained on."""
    dataset = without_seen(dataset, split, detector.engine.config)
    if not (samples := dataset.splits[split]):
        raise HandnetError(f"the {split} split of {dataset.name} has no image")
    paths = (sample.path for sample in with_progress(samples, "Detecting"))
    results = list(detector.find_each(paths, max(COUNTS)))

    def report(part: Dataset, places: list[int]) -> BaseReport:
        own, hands = [samples[n] for n in places], [results[n][0] for n in places]
        if not has_hands(own):
            return FalseAlarmReport(f"{part.title}, {split}", own, hands, detector.threshold)
        proposals = [each for n in places if (each := results[n][1]) is not None]
        return Report(replace(part, splits={split: own}), split, hands, levels, proposals, detector)

    whole = report(dataset, list(range(len(samples))))
    if not dataset.parts:
        return whole
    parts = {
        part.splits[split][0].source.name: part for part in dataset.parts if part.splits[split]
    }
    reports = {name: report(parts[name], places) for name, places in by_source(samples).items()}
    return MixtureReport(reports, whole)


@dataclass
class FalseAlarmReport(BaseReport):
    title: str
    samples: list[Sample]
    detections: list[Detections]
    threshold: float

    def metrics(self) -> Metrics:
        rate = false_alarm_rate(self.samples, self.detections, self.threshold)
        return {name: round(value, 2) for name, value in rate.items()}

    def summary(self) -> str:
        return in_words(f"{self.title} ({len(self.samples):,} without a hand)", self.metrics())

    def draw(self, pictures: Path) -> None:
        _, alarms = sheets.find_mistakes(self.samples, self.detections, self.threshold)
        title = f"{self.title}: surest false alarms"
        sheets.draw_mistakes(alarms, title, pictures / "false_alarms.png")


@dataclass
class MixtureReport(BaseReport):
    """Figures and pictures are each source's own. The tables are of all images together."""

    parts: dict[str, BaseReport]
    whole: BaseReport

    def metrics(self) -> Metrics:
        metrics = across_sources({name: part.metrics() for name, part in self.parts.items()})
        return {name: round(value, 2) for name, value in metrics.items()}

    def summary(self) -> str:
        means = {name: value for name, value in self.metrics().items() if "/" not in name}
        lines = [part.summary() for part in self.parts.values()]
        return "\n".join([*lines, in_words("Mean of the sources", means)])

    def tables(self) -> dict[str, Any]:
        return self.whole.tables()

    def draw(self, pictures: Path) -> None:
        for name, part in self.parts.items():
            (pictures / name).mkdir()
            part.draw(pictures / name)

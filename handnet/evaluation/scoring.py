"""Scoring a model or a detections file on any source."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from handnet.config.params import load_settings
from handnet.config.settings import DataSettings, VivaSettings
from handnet.data.download.locations import name_of
from handnet.data.download.sources import opened
from handnet.data.ingest.convert import accepted
from handnet.data.ingest.scan import Scan, scan
from handnet.data.splits.seen import SeenImages
from handnet.errors import HandnetError
from handnet.evaluation.detections_file import read_detections
from handnet.evaluation.detector_report import report_on
from handnet.evaluation.report import BaseReport, Report, scorable_samples
from handnet.inference.detector import ONNX_SUFFIX, HandDetector
from handnet.models.model_config import ModelConfig, TrainingData
from handnet.visualization.contact_sheet import spread

PROBES = 200  # images by which a source is recognised


class ModelOptions(NamedTuple):
    """Those of `HandDetector.load`."""

    device: str | None = None
    image_size: int | None = None
    tiles: bool = False


@contextmanager
def score_source(
    source: str, model: str, split: str, settings: DataSettings, options: ModelOptions, params: Path
) -> Iterator[BaseReport]:
    """The report can draw its pictures inside the `with`. `params` may hold VIVA's levels."""
    suffix = Path(model).suffix.lower()
    is_detections = suffix == ".json" or (Path(model).is_file() and suffix != ONNX_SUFFIX)
    if is_detections and (options.image_size or options.tiles):
        raise HandnetError(f"{model} holds finished detections, so it takes no image size or tiles")
    detector = None if is_detections else HandDetector.load(model, **options._asdict())
    with opened(source) as folder:
        if detector:
            config = detector.engine.config
            found, settings = scan_as_trained(folder, name_of(source), settings, split, config)
        else:
            found = scan(folder, name_of(source), settings, split)
        dataset = accepted(found, settings)
        is_viva = dataset.name == "viva" and params.exists()
        levels = load_settings(params).viva if is_viva else VivaSettings()
        if detector:
            yield report_on(dataset, split, detector, levels)
        else:
            samples = scorable_samples(dataset, split)
            detections = read_detections(Path(model), samples, split, found.index)
            yield Report(dataset, split, detections, levels)


def scan_as_trained(
    folder: Path, name: str, given: DataSettings, split: str | None, config: ModelConfig
) -> tuple[Scan, DataSettings]:
    """If the model knows the source, by name or by its images, its settings fill in for `given`."""

    def settings_of(data: TrainingData) -> DataSettings:
        labels = data.settings.labels.model_copy(
            update=given.labels.model_dump(exclude_defaults=True)
        )
        hands = given.hands or data.settings.hands
        return data.settings.model_copy(update={"hands": hands, "labels": labels})

    found = scan(folder, name, given, split)
    samples = spread([sample for part in found.dataset.splits.values() for sample in part], PROBES)
    for data in reversed(config.data):
        seen = SeenImages.decode([data.seen])
        is_alone = not found.dataset.splits["train"]  # so there was nothing to compare
        if any(s in seen for s in samples) or (is_alone and data.title == found.dataset.title):
            settings = settings_of(data)
            return found if settings == given else scan(folder, name, settings, split), settings
    return found, given

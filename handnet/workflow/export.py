"""Exporting in 8 bits, and measuring what that costs."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from handnet.config.settings import DataSettings
from handnet.data.download.locations import name_of
from handnet.data.download.sources import opened
from handnet.data.ingest.convert import accepted
from handnet.evaluation.coco import score_coco
from handnet.evaluation.held_out import without_seen
from handnet.evaluation.report import in_words, scorable_samples
from handnet.evaluation.scoring import scan_as_trained
from handnet.images import load_image
from handnet.inference.onnx.engine import OnnxEngine
from handnet.inference.onnx.export import Export
from handnet.models.hand_model import HandModel
from handnet.structures import Dataset, Sample, has_hands
from handnet.utils.files import replacing
from handnet.utils.progress import with_progress
from handnet.visualization.contact_sheet import spread

CALIBRATED, VALIDATED, TESTED = 64, 200, 1000  # images, at most
# Fractions of the convolutions to leave in floats. The first ones of a mobile backbone have
# channels of very different ranges, and lose most.
SPARED = (0.0, 0.1, 0.2, 0.4, 0.7)
TOLERANCE = 1.0  # points of AP50


class Measurement(NamedTuple):
    metrics: dict[str, float]
    seconds: float

    def line(self, name: str) -> str:
        return f"{in_words(name, self.metrics)}, {1000 * self.seconds:.1f} ms an image"


def export_int8(
    model: HandModel, size: tuple[int, int] | None, out: Path, source: str, settings: DataSettings
) -> None:
    """Calibrates on train, quantises as much as val allows, and prints the scores on test."""
    with opened(source) as folder, tempfile.TemporaryDirectory() as scratch:
        scanned = scan_as_trained(folder, name_of(source), settings, None, model.config)
        train, val, test = _chosen(without_seen(accepted(*scanned), "test", model.config))
        export = Export(model, size)
        export.write(plain := Path(scratch, "float32.onnx"))
        wanted = _measure(plain, val).metrics["AP50"] - TOLERANCE
        with replacing(out) as draft:
            for spared in SPARED:
                export.write_int8(draft, (load_image(sample.path) for sample in train), spared)
                if _measure(draft, val).metrics["AP50"] >= wanted:
                    break
            before, after = _measure(plain, test), _measure(draft, test)
    print(f"The stem and the next {spared:.0%} of the convolutions stay in float32.")
    print(f"On {len(test):,} test images, with one thread:")
    print(before.line("float32"), after.line("int8"), sep="\n")


def _chosen(dataset: Dataset) -> tuple[list[Sample], list[Sample], list[Sample]]:
    """The images to calibrate, validate and test on."""
    train, val = (dataset.splits[split] for split in ("train", "val"))
    test = scorable_samples(dataset, "test")
    if not has_hands(train + val):
        print("The source has only a test split, so calibration sees the images that are scored.")
        train = test
    labelled = [sample for sample in (val if has_hands(val) else train) if sample.hand_count]
    return spread(train or val, CALIBRATED), spread(labelled, VALIDATED), spread(test, TESTED)


def _measure(path: Path, samples: list[Sample]) -> Measurement:
    engine, found, seconds = OnnxEngine(path, "cpu", threads=1), [], 0.0
    for sample in with_progress(samples, "Scoring"):
        image, started = load_image(sample.path), time.perf_counter()
        found.append(engine.find(image, 0)[0])
        seconds += time.perf_counter() - started
    metrics = score_coco(samples, found).metrics
    return Measurement({name: metrics[name] for name in ("AP50", "mAP")}, seconds / len(samples))

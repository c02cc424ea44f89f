"""A whole pretraining and its test, in this process."""

import statistics
from pathlib import Path

from benchmarks.measuring import peak_megabytes
from handnet.config.settings import Settings
from handnet.data.attributes import taught_attributes
from handnet.data.autoconfig import fit_recipe
from handnet.data.orientation import taught_orientation
from handnet.evaluation.detector_report import report_on
from handnet.inference.detector import HandDetector
from handnet.inference.torch_engine import TorchEngine
from handnet.structures import Dataset
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import Start, initial_model
from handnet.training.loop import Trainer


def train_and_test(
    settings: Settings, dataset: Dataset, hardware: Hardware, out: Path | None
) -> None:
    recipe = fit_recipe(settings.pretrain, dataset.splits["train"])
    attributes = taught_attributes(dataset, None, recipe)
    orientation = taught_orientation(dataset, None, recipe, attributes)
    start = Start.load(settings.model)
    if recipe.loss.needs_teacher:
        start = start.with_teacher(Path(str(settings.pretrain.teacher)))
    model = initial_model(settings.model, recipe, attributes, settings.seed, start, orientation)
    trainer = Trainer(model, dataset, recipe, settings.seed, hardware, teacher=start.teacher)
    for record in trainer.run():
        if record.is_validation:
            figures = (f"{key} {record.metrics[f'val/{key}']:.1f}" for key in ("AP50", "mAP"))
            print(f"epoch {record.epoch}:", *figures, f"in {record.seconds:.1f} s", flush=True)
    steps = [record for record in trainer.history if not record.is_validation]
    seconds = sum(record.seconds for record in steps)
    speed = statistics.median(record.metrics["images_per_second"] for record in steps)
    waited = sum(record.metrics["data_wait"] * record.seconds for record in steps) / seconds
    print(
        f"trained {trainer.steps_done:,} steps in {seconds:.0f} s, mostly at {speed:.0f} crops/s, "
        f"waiting {waited:.1%} for data, with at most {peak_megabytes():.0f} MB"
    )
    if out:
        trainer.best.save(out)
    detector = HandDetector(TorchEngine(hardware.place(trainer.best)))
    print(report_on(dataset, "test", detector, settings.viva).summary(), flush=True)

"""A whole pretraining and its test, in this process."""

import statistics
from pathlib import Path

import torch

from benchmarks.measuring import peak_megabytes
from handnet.config.settings import Settings
from handnet.data.attributes import taught_attributes
from handnet.data.autoconfig import fit_recipe
from handnet.data.orientation import taught_orientation
from handnet.evaluation.detector_report import report_on
from handnet.evaluation.report import BaseReport
from handnet.inference.detector import HandDetector
from handnet.inference.torch_engine import TorchEngine
from handnet.models.hand_model import HandModel
from handnet.structures import Dataset
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import Start, initial_model
from handnet.training.loop import Trainer
from handnet.training.placement import choose_placement, local_node
from handnet.utils.devices import best_device


def hardware_for(settings: Settings) -> Hardware:
    """What a lone worker would get."""
    compute = settings.compute.model_copy(update={"workers": 1})
    placement = choose_placement(compute, 1, [local_node(compute)])
    torch.set_num_threads(placement.threads)
    device = torch.device(best_device() if placement.gpus else "cpu")
    return Hardware.of(device, placement.loaders, compute)


def trained(settings: Settings, dataset: Dataset, hardware: Hardware) -> HandModel:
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
    return trainer.best


def report_of(
    model: HandModel, dataset: Dataset, settings: Settings, hardware: Hardware
) -> BaseReport:
    detector = HandDetector(TorchEngine(hardware.place(model)))
    return report_on(dataset, "test", detector, settings.viva)

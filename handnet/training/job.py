"""One training, described so that any process on any node can run it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from handnet.config.settings import PhaseName, Settings
from handnet.data.attributes import taught_attributes
from handnet.data.mixture import read_phase_data
from handnet.data.orientation import taught_orientation
from handnet.training.hardware import Hardware
from handnet.training.history import TrainingEvent
from handnet.training.initial_weights import Start, initial_model
from handnet.training.loop import Trainer
from handnet.training.placement import Placement
from handnet.training.run_folder import RunFolder
from handnet.utils.devices import best_device
from handnet.utils.memory import keep_freed_memory


@dataclass(frozen=True)
class Job:
    settings: Settings
    phase: PhaseName
    start: Start
    dataset: Callable[[], Path]  # gives its folder on the node that calls it
    placement: Placement
    run: RunFolder
    earlier: Callable[[], Path] | None = None  # the starting model's dataset, to replay

    def train(self, device: torch.device | None = None) -> Generator[TrainingEvent, None, None]:
        """In this process: alone, or on a given device as one of a process group's workers."""
        settings, phase = self.settings, self.settings.phase(self.phase)
        device = device or torch.device(best_device() if self.placement.gpus else "cpu")
        dataset = read_phase_data(self.dataset(), ("train", "val"))
        retain = self.start.retained(settings)
        earlier = read_phase_data(self.earlier(), ("train",)) if retain and self.earlier else None
        recipe = self.start.fit_recipe(settings, self.phase, dataset.splits["train"])
        attributes = taught_attributes(dataset, earlier, recipe)
        orientation = taught_orientation(dataset, earlier, recipe, attributes)
        threads = torch.get_num_threads(), cv2.getNumThreads()
        try:
            torch.set_num_threads(self.placement.threads)
            cv2.setNumThreads(0)
            keep_freed_memory()
            model = initial_model(
                settings.model, recipe, attributes, settings.seed, self.start, orientation
            )
            hardware = Hardware.of(device, self.placement.loaders, settings.compute)
            trainer = Trainer(
                model,
                dataset,
                recipe,
                settings.seed,
                hardware,
                phase.entries,
                retain,
                earlier,
                self.start.teacher,
            )
            del dataset, earlier  # the trainer has them in a third of the memory
            yield from self.run.train(trainer, settings.compute.checkpoint_seconds)
        finally:  # the process may be the user's own
            torch.set_num_threads(threads[0])
            cv2.setNumThreads(threads[1])

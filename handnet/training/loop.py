"""The training loop."""

import copy
import gc
import time
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import torch
from torch.utils.data import DataLoader

from handnet.config.settings import DataSettings, Recipe, SourceSettings
from handnet.data.loader import EpochBatches, steps_per_epoch
from handnet.data.mixture import in_one_box_style, with_replay
from handnet.data.sample_table import SampleTable
from handnet.data.splits.seen import SeenImages
from handnet.models.hand_model import HandModel
from handnet.models.model_config import TrainingData
from handnet.structures import Dataset
from handnet.training import distributed
from handnet.training.averaging import WeightAverage
from handnet.training.feature_teacher import SavedTeacher
from handnet.training.hardware import Hardware
from handnet.training.history import (
    Record,
    best_record,
    decode_history,
    encode_history,
    is_finished,
    validations,
)
from handnet.training.initial_weights import freeze_idle_weights
from handnet.training.optimizers import lr_factor
from handnet.training.retention import Retention
from handnet.training.step import Step
from handnet.training.validation import validate

STEPS_PER_RECORD = 10


class Trainer:
    def __init__(
        self,
        model: HandModel,
        dataset: Dataset,
        recipe: Recipe,
        seed: int,
        hardware: Hardware,
        sources: Sequence[SourceSettings] = (),
        retain: float = 0.0,
        earlier: Dataset | None = None,
        teacher: SavedTeacher | None = None,
    ) -> None:
        """`sources` are the dataset's. `retain` replays the `earlier` data, or holds to `model`."""
        self.recipe, self.seed, self.hardware = recipe, seed, hardware
        data = _training_data(dataset, sources)
        own, self.validation = dataset.splits["train"], dataset.splits["val"]
        samples = with_replay(own, earlier.splits["train"], retain) if earlier else own
        self.samples = SampleTable(in_one_box_style(samples))
        self.model = hardware.place(model).train()
        freeze_idle_weights(model, recipe)
        self.average = WeightAverage(model, recipe.optimizer.averaging)
        self.best: HandModel = copy.deepcopy(model).cpu()
        trained_on = *model.config.trained_on, *(each.title for each in data)
        self._describe_best(trained_on=trained_on, data=(*model.config.data, *data))
        retention = Retention(model.detector, retain) if retain and not earlier else None
        hardware.accelerate(model)
        features = (
            hardware.place(teacher.build()) if teacher and model.config.decoder_features else None
        )
        self.step = Step(
            model, recipe, hardware.mixed_precision, retention, hardware.cuda_graph, features
        )
        self.steps_per_epoch = steps_per_epoch(recipe, len(own))
        self.history: list[Record] = []

    @property
    def steps_done(self) -> int:
        return self.history[-1].step if self.history else 0

    def run(self) -> Iterator[Record]:
        """Train to the end. At every record the state is ready to be saved."""
        while not is_finished(self.history, self.recipe):
            epoch = len(validations(self.history)) + 1
            for record in self._train_epoch(epoch):
                self.history.append(record)
                yield record
            yield self._validate(epoch)

    def _train_epoch(self, epoch: int) -> Iterator[Record]:
        self.hardware.expect_fixed_shapes(True)
        batches = iter(self._loader(epoch))
        last = epoch * self.steps_per_epoch
        started, waited = time.perf_counter(), 0.0
        for step in range(self.steps_done + 1, last + 1):
            asked = time.perf_counter()
            passes = [
                next(batches).to(self.hardware.device) for _ in range(self.recipe.accumulation)
            ]
            waited += time.perf_counter() - asked
            # For backbones that draw from the global generator, as dropout does.
            torch.manual_seed(hash((self.seed, step, distributed.rank())) % 2**32)
            factor = lr_factor(step - 1, self.recipe, self.steps_per_epoch)
            self.step(passes, factor)
            self.average.update(step)
            if step % STEPS_PER_RECORD == 0 or step == last:
                metrics = {f"loss/{name}": mean for name, mean in self.step.losses.read().items()}
                seconds = time.perf_counter() - started
                speed = (step - self.steps_done) * self.recipe.batch_size / seconds
                rate = factor * self.recipe.optimizer.learning_rate
                pace = {"images_per_second": speed, "data_wait": waited / seconds}
                yield Record(step, epoch, metrics | {"learning_rate": rate} | pace, seconds)
                started, waited = time.perf_counter(), 0.0

    def _loader(self, epoch: int) -> DataLoader:
        """What is left of the epoch."""
        share = distributed.rank(), distributed.world_size()
        # An epoch's length follows the phase's own images, whatever is replayed beside them.
        crops = self.steps_per_epoch * self.recipe.batch_size
        recipe = self.recipe.model_copy(update={"crops_per_epoch": crops})
        passes = EpochBatches(
            self.samples, self.model.config.attributes, recipe, self.seed, epoch - 1, *share
        )
        done = (self.steps_done - (epoch - 1) * self.steps_per_epoch) * self.recipe.accumulation
        return DataLoader(
            passes,
            batch_size=None,
            sampler=range(done, len(passes)),
            num_workers=self.hardware.loader_workers,
            # Any other way of starting them would run the user's script again.
            multiprocessing_context="fork" if self.hardware.loader_workers else None,
            # Collecting what it inherits would copy those pages, and free CUDA memory in a fork.
            worker_init_fn=lambda _: gc.freeze(),
            pin_memory=self.hardware.device.type == "cuda",
        )

    def _validate(self, epoch: int) -> Record:
        started = time.perf_counter()
        self.hardware.expect_fixed_shapes(False)
        with self.hardware.validation_precision():
            scores = validate(self.average.model, self.validation)
        metrics = {f"val/{name}": value for name, value in scores.metrics.items()}
        record = Record(self.steps_done, epoch, metrics, time.perf_counter() - started)
        self.history.append(record)
        if best_record(self.history) is record:
            self.best.load_state_dict(self.average.model.state_dict())
            self._describe_best(threshold=scores.best_threshold)
        return record

    def _describe_best(self, **changes: Any) -> None:
        self.best.config = self.best.config.model_copy(update=changes)

    def state_dict(self) -> dict[str, Any]:
        """All that it takes to go on. The seed and the step decide data order and random draws."""
        return {name: part.state_dict() for name, part in self._stateful_parts().items()} | {
            "threshold": self.best.config.threshold,
            "history": encode_history(self.history).decode(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful_parts().items():
            part.load_state_dict(state[name])
        self._describe_best(threshold=state["threshold"])
        self.history = decode_history(state["history"].encode())

    def _stateful_parts(self) -> dict[str, Any]:
        models = {"model": self.model, "average": self.average.model, "best": self.best}
        return models | {f"{name} optimizer": part for name, part in self.step.optimizers.items()}


def _training_data(dataset: Dataset, sources: Sequence[SourceSettings]) -> list[TrainingData]:
    return [
        TrainingData(
            title=part.title,
            settings=source.data_settings if source else DataSettings(),
            terms=source and source.terms,
            labelled_by=part.labeller.trained_on if part.labeller else None,
            seen=SeenImages.of(part.splits["train"]).encode(),
        )
        for part, source in zip_longest(dataset.parts or (dataset,), sources)
    ]

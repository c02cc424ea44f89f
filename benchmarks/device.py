"""Precision, speed, memory and a short training on one GPU or CPU, without Ray, DVC or MLflow."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.baseline import Baseline
from benchmarks.measuring import median_seconds, peak_megabytes
from handnet.config.presets import preset_settings
from handnet.config.settings import DataSettings, Recipe, Settings
from handnet.data.attributes import learnable_attributes
from handnet.data.autoconfig import fit_recipe
from handnet.data.ingest.convert import read_source
from handnet.data.loader import EpochBatches
from handnet.data.orientation import taught_orientation
from handnet.data.synthetic import datasets as generated
from handnet.errors import HandnetError, exit_on_error
from handnet.models.hand_model import HandModel
from handnet.structures import Batch, Dataset
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import Start, freeze_idle_weights, initial_model
from handnet.training.loop import Trainer
from handnet.training.step import Step

BATCHES = 8
STEPS_PER_TURN = {"cuda": 10, "cpu": 1}  # a GPU is waited for only at the end of a turn
# These two follow which regions are chosen, and rounding may choose others.
UNSTEADY_LOSSES, MAX_LOSS_GAP = ("box", "kl"), 0.1


class Bench:
    def __init__(self, settings: Settings, dataset: Dataset, hardware: Hardware) -> None:
        self.settings, self.dataset, self.hardware = settings, dataset, hardware
        train = dataset.splits["train"]
        self.recipe = fit_recipe(settings.pretrain, train)
        self.attributes = learnable_attributes(train, self.recipe)
        self.start = Start.load(settings.model)
        passes = EpochBatches(train, self.attributes, self.recipe, settings.seed, 0)
        self.batches = [passes[n % len(passes)].to(hardware.device) for n in range(BATCHES)]

    def compare_precisions(self) -> None:
        full, half = (Step(self._model(self.recipe), self.recipe, mixed) for mixed in (False, True))
        for step in (full, half):
            step([self.batches[0]])
        exact, rounded = full.losses.read(), half.losses.read()
        gaps = {
            n: abs(rounded[n] / v - 1) for n, v in exact.items() if n not in UNSTEADY_LOSSES and v
        }
        print(f"bfloat16 against float32: losses differ by at most {max(gaps.values()):.2%}")
        if max(gaps.values()) > MAX_LOSS_GAP:
            raise HandnetError(f"mixed precision disagrees: {rounded} against {exact}")

    def compare_training(self, rounds: int) -> None:
        """Without attributes, which torchvision's model does not have."""
        loss = self.recipe.loss.model_copy(update={"reconstruction": 0})
        steps = {
            "as in the preset": self._step(self.recipe),
            "without VAE and GAN": self._step(self.recipe.model_copy(update={"loss": loss})),
            "torchvision": Baseline(self.settings.model, self.recipe, self.hardware).step,
        }
        self.hardware.expect_fixed_shapes(True)
        turns = {name: self._turn(step) for name, step in steps.items()}
        seconds = median_seconds(turns, rounds)
        crops = self.recipe.crops_per_pass * STEPS_PER_TURN[self.hardware.device.type]
        for name, turn in turns.items():
            print(f"training, {name}: {crops / seconds[name]:.1f} images/s{self._memory(turn)}")
        whole, plain, theirs = seconds.values()
        print(f"VAE and GAN take {whole / plain:.2f}× the time")
        print(f"training is {theirs / plain:.2f}× as fast as torchvision's")

    def compare_detection(self, rounds: int) -> None:
        """One image at a time and in float32, as `HandDetector` works."""
        side = self.recipe.detection.image_size // 32 * 32
        width, height = side, side * 3 // 128 * 32
        images = [
            torch.nn.functional.interpolate(b.images[:1], (height, width)) for b in self.batches
        ]
        size = images[0].new_tensor([width, height] * 2, dtype=torch.float)
        detector = self._model(self.recipe).detector.eval()
        baseline = Baseline(self.settings.model, self.recipe, self.hardware)
        tasks = {
            "ours": lambda n: detector.detect(images[n % BATCHES], size).hands.boxes.cpu(),
            "torchvision": lambda n: baseline.detect(images[n % BATCHES]),
        }
        with torch.inference_mode():
            ours, theirs = median_seconds(tasks, rounds).values()
        print(f"detecting at {width}×{height}: {1000 * ours:.0f} ms against {1000 * theirs:.0f} ms")
        print(f"detecting is {theirs / ours:.2f}× as fast as torchvision's")

    def train(self, steps: int, out: Path | None) -> None:
        length = {"epochs": 1, "crops_per_epoch": steps * self.recipe.batch_size}
        recipe, seed = self.recipe.model_copy(update=length), self.settings.seed
        orientation = taught_orientation(self.dataset, None, recipe, self.attributes)
        model = initial_model(
            self.settings.model, recipe, self.attributes, seed, self.start, orientation
        )
        trainer = Trainer(model, self.dataset, recipe, seed, self.hardware)
        *records, validation = trainer.run()
        seconds = sum(record.seconds for record in records)
        print(f"trained {steps} steps in {seconds:.0f} s, with at most {peak_megabytes():.0f} MB")
        print(
            self.dataset.title, *(f"{k} {v:.2f}" for k, v in validation.metrics.items()), sep=", "
        )
        if out:
            trainer.best.save(out)

    def _model(self, recipe: Recipe) -> HandModel:
        model = self.hardware.place(initial_model(self.settings.model, recipe, {}, 0, self.start))
        freeze_idle_weights(model.train(), recipe)
        return model

    def _step(self, recipe: Recipe) -> Callable[[Batch], None]:
        self.hardware.accelerate(model := self._model(recipe))
        step = Step(model, recipe, self.hardware.mixed_precision)
        return lambda batch: step([batch])

    def _turn(self, step: Callable[[Batch], None]) -> Callable[[int], None]:
        def turn(number: int) -> None:
            for offset in range(STEPS_PER_TURN[self.hardware.device.type]):
                step(self.batches[(number + offset) % BATCHES])
            torch.get_device_module(self.hardware.device).synchronize()

        return turn

    def _memory(self, turn: Callable[[int], None]) -> str:
        if self.hardware.device.type != "cuda":
            return ""
        torch.cuda.reset_peak_memory_stats()
        resting = torch.cuda.memory_allocated()
        turn(0)
        return (
            f", {(torch.cuda.max_memory_allocated() - resting) / 2**20:.0f} MB beyond its weights"
        )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.device", description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("overrides", nargs="*", help="key=value, such as compute.compile=true")
    parser.add_argument("--data", type=Path, help="a dataset's folder; else generated hands")
    parser.add_argument("--rounds", type=int, default=20, help="of each timing; 0 only trains")
    parser.add_argument("--steps", type=int, default=0, help="to train `pretrain` for")
    parser.add_argument("--out", type=Path, help="a folder for the trained model")
    given = parser.parse_args()
    settings = preset_settings(given.preset, given.overrides)
    compute, is_cuda = (
        settings.compute,
        settings.compute.device != "cpu" and torch.cuda.is_available(),
    )
    loaders = 8 * is_cuda if compute.loader_workers == "auto" else compute.loader_workers
    hardware = Hardware.of(torch.device("cuda" if is_cuda else "cpu"), loaders, compute)
    name = torch.cuda.get_device_name() if is_cuda else f"{torch.get_num_threads()} CPU threads"
    print(f"PyTorch {torch.__version__} on {name}: {hardware}")
    with tempfile.TemporaryDirectory() as scratch:
        if not given.data:
            generated.write_oxford(Path(scratch), counts=(64, 16, 16))
        dataset = read_source(given.data or Path(scratch), "own", DataSettings())
        bench = Bench(settings, dataset, hardware)
        if given.rounds:
            bench.compare_precisions()
        if given.rounds and settings.model.architecture == "recon_rcnn":
            bench.compare_training(given.rounds)
            bench.compare_detection(given.rounds)
        if given.steps:
            bench.train(given.steps, given.out)


if __name__ == "__main__":
    with exit_on_error():
        main()

"""Single steps of a preset's pretraining, and single detections, beside torchvision's."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch.autograd import DeviceType

from benchmarks.baseline import Baseline
from benchmarks.measuring import median_seconds
from handnet.config.settings import Recipe, Settings
from handnet.data.attributes import learnable_attributes
from handnet.data.autoconfig import fit_recipe
from handnet.data.loader import EpochBatches
from handnet.data.sample_table import SampleTable
from handnet.errors import HandnetError
from handnet.inference.graphed import EAGER_CALLS, GraphedDetector
from handnet.models.backbones.fuse_bn import fold_once
from handnet.models.hand_model import HandModel
from handnet.structures import Batch, Dataset
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import Start, freeze_idle_weights, initial_model
from handnet.training.step import Step
from handnet.utils.cuda_graph import counting_waits

BATCHES, COMPARED_CROPS = 4, 2
STEPS_PER_TURN = {"cuda": 5, "cpu": 1}  # a GPU is waited for only at the end of a turn
# These follow which regions are chosen, and rounding may choose others.
UNSTEADY_LOSSES, MAX_LOSS_GAP = ("box", "kl", "total"), 0.1
OURS, EAGER, PLAIN, THEIRS = "as in the preset", "without a CUDA graph", "plain", "torchvision"

Learn = Callable[[Batch], None]


class StepBench:
    """Without attributes, which torchvision's model does not have."""

    def __init__(self, settings: Settings, dataset: Dataset, hardware: Hardware) -> None:
        self.settings, self.hardware, train = settings.model, hardware, dataset.splits["train"]
        self.recipe = fit_recipe(settings.pretrain, train)
        self.start, self.is_cuda = Start.load(settings.model), hardware.device.type == "cuda"
        attributes = learnable_attributes(train, self.recipe)
        self.passes = passes = EpochBatches(SampleTable(train), attributes, self.recipe, 0, 0)
        self.batches = [passes[n % len(passes)].to(hardware.device) for n in range(BATCHES)]
        # torchvision has no other architecture, and takes no transformer.
        self.has_peer = self.settings.architecture == "recon_rcnn" and not self.settings.window

    def compare_losses(self) -> None:
        """Those of a first step, against float32 on the CPU."""
        batch = self.batches[0].map(lambda part: part[:COMPARED_CROPS])

        def losses(hardware: Hardware) -> dict[str, float]:
            step = Step(self._model(self.recipe, hardware), self.recipe, hardware.mixed_precision)
            step([batch.map(lambda part: part.to(hardware.device))])
            return {n: v for n, v in step.losses.read().items() if n not in UNSTEADY_LOSSES}

        exact = losses(Hardware())
        for name in ["float32"] * self.is_cuda + ["bfloat16"]:
            own = losses(replace(self.hardware, mixed_precision=name == "bfloat16"))
            gap = max(abs(own[loss] / value - 1) for loss, value in exact.items() if value)
            print(f"{name} against float32 on the CPU: losses differ by at most {gap:.2%}")
            if gap > MAX_LOSS_GAP:
                raise HandnetError(f"they disagree: {own} against {exact}")

    def compare_training(self, rounds: int, profile: bool) -> None:
        """The plain step has torchvision's optimiser, and no VAE or GAN."""
        recipe, graph = self.recipe, self.hardware.cuda_graph
        steps = {OURS: self._step(recipe, graph)} | ({EAGER: self._step(recipe)} if graph else {})
        if self.has_peer:
            loss = recipe.loss.model_copy(update={"reconstruction": 0})
            adamw = recipe.optimizer.model_copy(update={"kind": "adamw", "frozen_stages": 0})
            plain = recipe.model_copy(update={"loss": loss, "optimizer": adamw})
            steps[PLAIN] = self._step(plain, graph)
            steps[THEIRS] = Baseline(self.settings, recipe, self.hardware).step
        self.hardware.expect_fixed_shapes(True)
        seconds = median_seconds({name: self._turn(step) for name, step in steps.items()}, rounds)
        crops = recipe.crops_per_pass * STEPS_PER_TURN[self.hardware.device.type]
        for name, step in steps.items():
            print(f"training, {name}: {crops / seconds[name]:.1f} crops/s{self._counts(step)}")
        cut = median_seconds({0: lambda n: self.passes[n % len(self.passes)]}, rounds, 1)[0]
        fed, eaten = recipe.crops_per_pass / cut, crops / seconds[OURS]
        print(f"a loader process cuts {fed:.0f} crops/s, so training needs {eaten / fed:.2f}")
        if self.has_peer:
            print(f"the preset's step takes {seconds[OURS] / seconds[PLAIN]:.2f}× the plain one's")
            print(f"training is {seconds[THEIRS] / seconds[PLAIN]:.2f}× as fast as torchvision's")
        if profile:
            with torch.profiler.profile() as profiler:
                self._turn(steps.get(EAGER, steps[OURS]))(0)
            order = "self_device_time_total" if self.is_cuda else "self_cpu_time_total"
            print(profiler.key_averages().table(order, row_limit=30))

    def compare_detection(self, rounds: int) -> None:
        """One view of one image at a time and in float32, as `HandDetector` works."""
        if not self.has_peer:
            return
        self.hardware.expect_fixed_shapes(False)
        side = self.recipe.detection.image_size // 32 * 32
        width, height = side, side * 3 // 128 * 32
        images = [
            torch.nn.functional.interpolate(b.images[:1], (height, width)) for b in self.batches
        ]
        size = images[0].new_tensor([width, height] * 2, dtype=torch.float)
        fold_once(model := self._model(self.recipe, self.hardware).eval())
        detect = GraphedDetector(model.detector) if self.is_cuda else model.detector.detect
        baseline = Baseline(self.settings, self.recipe, self.hardware)
        tasks = {
            OURS: lambda n: detect(images[n % BATCHES], size, 0).to_cpu(),
            THEIRS: lambda n: baseline.detect(images[n % BATCHES]),
        }
        with torch.inference_mode():
            ours, theirs = median_seconds(tasks, rounds, EAGER_CALLS + 1).values()
        print(f"detecting at {width}×{height}: {1000 * ours:.1f} ms against {1000 * theirs:.1f} ms")
        print(f"detecting is {theirs / ours:.2f}× as fast as torchvision's", flush=True)

    def _model(self, recipe: Recipe, hardware: Hardware) -> HandModel:
        model = hardware.place(initial_model(self.settings, recipe, {}, 0, self.start))
        freeze_idle_weights(model.train(), recipe)
        return model

    def _step(self, recipe: Recipe, cuda_graph: bool = False) -> Learn:
        self.hardware.accelerate(model := self._model(recipe, self.hardware))
        step = Step(model, recipe, self.hardware.mixed_precision, None, cuda_graph)
        return lambda batch: step([batch], lr_factor=0.01)

    def _turn(self, step: Learn) -> Callable[[int], None]:
        def turn(number: int) -> None:
            for offset in range(STEPS_PER_TURN[self.hardware.device.type]):
                step(self.batches[(number + offset) % BATCHES])
            torch.get_device_module(self.hardware.device).synchronize()

        return turn

    def _counts(self, step: Learn) -> str:
        if not self.is_cuda:
            return ""
        with torch.profiler.profile() as profiler:
            _, waits = counting_waits(lambda: step(self.batches[0]))
            torch.cuda.synchronize()
        events = profiler.events() or []
        kernels = sum(event.device_type == DeviceType.CUDA for event in events)
        calls = (event.name for event in events if event.name.startswith("cu"))
        launches = sum(
            any(kind in call for kind in ("Launch", "Memcpy", "Memset")) for call in calls
        )
        return f"; {kernels:,} kernels from {launches:,} launches, and {waits} waits for the GPU"

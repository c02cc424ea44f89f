"""These need a GPU, and neither Ray nor MLflow."""

import os
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from support import (
    ATTRIBUTES,
    NANO,
    TUNED,
    detector_of,
    losses_of,
    random_batch,
    source_dataset,
    tiny_model,
    tiny_settings,
)

from handnet.data.synthetic import datasets as generated
from handnet.inference.graphed import EAGER_CALLS
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import Start, initial_model
from handnet.training.loop import Trainer
from handnet.training.run_folder import RunFolder
from handnet.training.step import Step
from handnet.utils.storage import Folder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
CUDA = torch.device("cuda")
KINDS = {
    "paper": ["pretrain.optimizer.kind=sgd"],
    "adamw": [],
    "tuned": TUNED,
    "msp_rfcn": ["model.architecture=msp_rfcn"],
    "tuned msp_rfcn": ["model.architecture=msp_rfcn", *TUNED],
    "nano": NANO,
}


@pytest.fixture(autouse=True)
def without_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def step_on(device, changes, **options):
    model, recipe = tiny_model(*changes, orientation="heading")
    return Step(model.to(device, memory_format=torch.channels_last), recipe, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_has_the_losses_of_a_cpu(kind):
    batch = random_batch([2, 0, 3])
    expected = losses_of(step_on("cpu", KINDS[kind]), batch)
    assert losses_of(step_on(CUDA, KINDS[kind]), batch.to(CUDA)) == pytest.approx(expected, 1e-2)


def learn_side_by_side(eager, graphed, first_seed, passes):
    """With a changing learning rate, and a batch that outgrows the first graph."""
    for number, hands in enumerate([2, 1, 3, 0, 2 if first_seed else 20, 1, 2, 3]):
        graphed.model.load_state_dict(eager.model.state_dict())  # or rounding would add up
        before = torch.cat([w.flatten() for w in eager.learning])
        seeds = (first_seed + 4 * number + 2 * n for n in range(passes))
        batches, changed = [random_batch([hands, 1], seed).to(CUDA) for seed in seeds], []
        for step in (eager, graphed):
            step(batches, lr_factor=1 / (1 + number))
            changed.append(torch.cat([w.flatten() for w in step.learning]) - before)
        assert graphed.losses.read() == pytest.approx(eager.losses.read(), 1e-2)
        assert (changed[0] - changed[1]).norm() < 0.1 * changed[0].norm()
    assert graphed.learn.replay.pieces


@pytest.mark.parametrize("kind", KINDS)
def test_a_replayed_step_learns_what_an_eager_one_does(kind):
    changes = [*KINDS[kind], "pretrain.accumulation=2"]
    learn_side_by_side(*(step_on(CUDA, changes, cuda_graph=g) for g in (False, True)), 0, passes=2)


def test_a_replayed_step_reconstructs_the_features_that_an_eager_one_does(tmp_path):
    tiny_model("seed=1")[0].save(tmp_path)
    settings = tiny_settings("pretrain.loss.reconstruct=features", f"pretrain.teacher={tmp_path}")
    start, recipe = Start.load(settings.model).with_teacher(tmp_path), settings.pretrain
    models = (initial_model(settings.model, recipe, ATTRIBUTES, 0, start).to(CUDA) for _ in "ab")
    steps = (
        Step(model, recipe, cuda_graph=graphed, teacher=start.teacher.build().to(CUDA))
        for model, graphed in zip(models, (False, True), strict=True)
    )
    learn_side_by_side(*steps, 0, passes=1)


def test_a_step_that_waits_for_the_gpu_stays_eager():
    step = step_on(CUDA, [], cuda_graph=True)
    step.model.detector.rpn.register_forward_hook(
        lambda _, __, out: out.logits.cpu() is None or out
    )
    for _ in range(4):
        assert losses_of(step, random_batch([2, 1]).to(CUDA))["total"] > 0
    assert not step.learn.replay.pieces


@pytest.mark.parametrize("kind", KINDS)
def test_batches_of_images_give_what_single_ones_do(kind):
    random = np.random.default_rng(0)
    images = [random.integers(0, 256, (h, 90, 3), np.uint8) for h in (60, 58, 90, 60, 120)]
    detector = detector_of(tiny_model(*KINDS[kind], orientation="heading")[0].to(CUDA))
    for image, (found, _) in zip(images, detector.find_each(images), strict=True):
        np.testing.assert_allclose(found.scores[:3], detector(image, 0).scores[:3], rtol=1e-3)


def two_workers(rank, folder):
    """They share the card, which gloo allows and NCCL does not."""
    torch.backends.cudnn.allow_tf32 = False
    store = torch.distributed.FileStore(f"{folder}/store", 2)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    with_ddp, graphed = (step_on(CUDA, TUNED, cuda_graph=g) for g in (False, True))
    learn_side_by_side(with_ddp, graphed, 100 * rank, passes=1)
    assert len(graphed.learn.replay.pieces) > 1


def test_replayed_workers_learn_what_ddp_does(tmp_path):
    code = "import sys, test_cuda; test_cuda.two_workers(int(sys.argv[1]), sys.argv[2])"
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", code, rank, tmp_path], env=os.environ | {"PYTHONPATH": paths}
        )
        for rank in "01"
    ]
    assert [worker.wait() for worker in workers] == [0, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_replayed_detection_gives_the_hands_of_a_cpu(kind):
    frames = np.random.default_rng(0).integers(0, 256, (EAGER_CALLS + 3, 60, 90, 3), np.uint8)
    on_cpu, on_gpu = (
        detector_of(tiny_model(*KINDS[kind], orientation="heading")[0].to(d)) for d in ("cpu", CUDA)
    )
    for frame in frames:
        np.testing.assert_allclose(on_gpu(frame, 0).scores[:3], on_cpu(frame, 0).scores[:3], 1e-3)
    assert all(replay.pieces for replay in on_gpu.engine.graphed.replays.values())


@pytest.mark.parametrize("kind", ["paper", "tuned"])
def test_a_replayed_run_resumes_with_its_loader_processes(kind, tmp_path):
    generated.write_oxford(tmp_path / "data", counts=(8, 4, 2))
    dataset, hardware = source_dataset(tmp_path / "data"), Hardware(CUDA, 2, cuda_graph=True)

    def train(name, records=None):
        model, recipe = tiny_model(*KINDS[kind], "pretrain.crops_per_epoch=48")
        run = RunFolder(Folder.at(tmp_path / name))
        with closing(run.train(Trainer(model, dataset, recipe, 0, hardware), 0)) as events:
            return [event for event in islice(events, records) if isinstance(event, str)], run

    train("broken", records=1)
    (notices, resumed), (_, whole) = train("broken"), train("whole")
    assert notices == ["resuming from step 10"]
    # A GPU adds in no fixed order, so the two are not equal bit for bit.
    losses = ([r.metrics.get("loss/total", 0) for r in run.history()] for run in (resumed, whole))
    assert next(losses) == pytest.approx(next(losses), 0.1)

"""What the tests of two workers have them do. Ray's processes import it by name."""

import itertools
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import ray.train
import torch
from support import TUNED, detector_of, losses_of, random_batch, tiny_model

from handnet.config.settings import ComputeSettings
from handnet.structures import Hand
from handnet.training import distributed, hardware
from handnet.training.hardware import Hardware
from handnet.training.initial_weights import freeze_idle_weights
from handnet.training.loop import Trainer
from handnet.training.muon import Muon
from handnet.training.run_folder import RunFolder
from handnet.training.step import Step
from handnet.training.validation import validate
from handnet.utils.storage import Folder

# The hands in each crop of each pass. The first half of a pass goes to the first worker.
CASES = {
    "hands everywhere": [[2, 1, 3, 1]],
    "a worker without hands": [[2, 1, 0, 0]],
    "no hands at all": [[0, 0, 0, 0]],
    "uneven shares": [[1, 2, 1]],
    "accumulation": [[0, 0, 1, 2], [3, 1, 1, 0]],
    "msp_rfcn, and a worker without hands": [[2, 1, 0, 0]],
    "nano, and a worker without hands": [[2, 1, 0, 0]],
    "tuned, and a worker without hands": [[2, 1, 0, 0]],
}


def two_steps(case):
    """The losses and gradients of the second step, which also depend on the first update."""
    passes, architecture = (
        CASES[case],
        next((n for n in ("msp_rfcn", "nano") if n in case), "recon_rcnn"),
    )
    model, recipe = tiny_model(
        f"model.architecture={architecture}",
        f"pretrain.accumulation={len(passes)}",
        "pretrain.optimizer.kind=sgd",
        *(TUNED if "tuned" in case else ()),
        orientation="heading",
    )
    freeze_idle_weights(model.double(), recipe)
    step, batches = Step(model, recipe), []
    for number, hands in enumerate(passes):
        own = torch.arange(len(hands)).tensor_split(distributed.world_size())[distributed.rank()]
        batches.append(random_batch([hands[i] for i in own], first_seed=10 * number + int(own[0])))
    _, losses = (losses_of(step, *batches) for _ in range(2))
    return losses, {n: w.grad for n, w in model.named_parameters() if w.requires_grad}


def weights_after_muon(in_bfloat16):
    """Tall, wide and channels-last weights, and a group with fewer matrices than workers."""
    torch.manual_seed(0)
    weights = [torch.randn(shape) for shape in [(24, 8), (8, 24), (8, 8), (8, 8)]]
    weights.append(torch.randn(8, 4, 3, 3).to(memory_format=torch.channels_last))
    groups = [{"params": w, "lr": 0.1, "weight_decay": 0.1} for w in (weights[:1], weights[1:])]
    muon = Muon(groups, 0.9, in_bfloat16)
    for _ in range(2):
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        muon.step()
    return weights


def labelled_by_the_model(samples):
    """Model-labelled with some of its own boxes, so that an untrained model scores above 0."""
    detector = detector_of(tiny_model()[0])
    return [
        replace(
            sample, hands=tuple(Hand(tuple(box)) for box in detector(sample.path, 0).boxes[n:4])
        )
        for n, sample in enumerate(samples)
    ]


def compute_everything(config):
    results = {case: two_steps(case) for case in CASES}
    results["validation"] = validate(tiny_model()[0], config["samples"])._asdict()
    results["muon"] = [weights_after_muon(in_bfloat16) for in_bfloat16 in (False, True)]
    with patch.object(hardware, "has_bfloat16", lambda _: distributed.rank() == 0):
        results["bfloat16"] = Hardware.of(torch.device("cpu"), 0, ComputeSettings()).mixed_precision
    results["niceness"] = os.nice(0)
    torch.save(results, Path(config["folder"], f"{ray.train.get_context().get_world_rank()}.pt"))
    diverge_on_the_second_worker()


def diverge_on_the_second_worker():
    model, recipe = tiny_model()
    batch = random_batch([1, 1], first_seed=2 * distributed.rank())
    if distributed.rank() == 1:
        batch = batch._replace(images=batch.images * torch.nan)
    losses_of(Step(model, recipe), batch)


def break_and_resume(rank, dataset, folder):
    torch.set_num_threads(1)
    store = torch.distributed.FileStore(str(folder / "store"), 3)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=3)
    for name, records in (("whole", None), ("broken", 1), ("broken", None)):
        model, recipe = tiny_model("pretrain.epochs=1", "pretrain.crops_per_epoch=48")
        trainer = Trainer(model, dataset, recipe, 0, Hardware())
        list(itertools.islice(RunFolder(Folder.at(folder / name)).train(trainer, 0), records))
        torch.distributed.barrier()

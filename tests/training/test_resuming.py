"""A run that is broken off ends with the weights of an unbroken one, bit for bit."""

import itertools
import threading

import pytest
import torch
from support import full_disk, tiny_model
from worker_tasks import break_and_resume

from handnet.training.checkpoints import Checkpoints
from handnet.training.hardware import Hardware
from handnet.training.loop import Trainer
from handnet.training.run_folder import RunFolder
from handnet.utils.files import digest_path
from handnet.utils.storage import DiskFolder, Folder

# Records come at steps 10, 12, 12 (validation), 20, 24 and 24 (validation).
RECIPE = ("pretrain.crops_per_epoch=24", "pretrain.batch_size=2")


@pytest.fixture
def train(dataset, tmp_path):
    def train(name, *overrides, records=None):
        model, recipe = tiny_model(*RECIPE, *overrides)
        model.detector.box_head.hidden.append(torch.nn.Dropout(0.1))  # uses the global generator
        run = RunFolder(Folder.at(tmp_path / name))
        training = run.train(Trainer(model, dataset, recipe, 0, Hardware()), checkpoint_seconds=0)
        return [n for n in itertools.islice(training, records) if isinstance(n, str)]

    return train


def results(folder):
    history = RunFolder(Folder.at(folder)).history()
    losses = [(record.position, record.metrics.get("loss/total")) for record in history]
    return digest_path(folder / "model"), losses


@pytest.mark.slow
@pytest.mark.parametrize(
    ("records", "step", "override"),
    [
        (1, 10, "accumulation=2"),
        (2, 12, "optimizer.kind=sgd"),
        (4, 20, "optimizer.kind=adamw"),
        (4, 20, "optimizer.kind=muon"),
    ],
)
def test_a_run_resumes_from_any_record(train, tmp_path, records, step, override):
    assert train("whole", f"pretrain.{override}") == []
    train("broken", f"pretrain.{override}", records=records)
    assert train("broken", f"pretrain.{override}") == [f"resuming from step {step}"]
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_a_cut_off_checkpoint_gives_way_to_the_one_before(train, tmp_path):
    train("whole")
    train("broken", records=4)
    _, latest = sorted((tmp_path / "broken/checkpoints").iterdir())  # the others were pruned
    latest.write_bytes(latest.read_bytes()[:-100])
    assert train("broken") == [
        f"warning: passing over the damaged checkpoint {latest}",
        "resuming from step 12",
    ]
    assert results(tmp_path / "broken") == results(tmp_path / "whole")
    assert not latest.exists()


@pytest.mark.slow
@pytest.mark.long
def test_three_workers_resume_exactly_too(dataset, tmp_path):
    """With two, the order of a sum cannot matter."""
    torch.multiprocessing.spawn(break_and_resume, (dataset, tmp_path), nprocs=3)
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_training_does_not_wait_for_a_write_but_hears_of_its_failure(tmp_path):
    may_write = threading.Event()

    class Slow(DiskFolder):
        def put(self, name, source):
            assert may_write.wait(30)
            super().put(name, source)

    checkpoints, weights = Checkpoints(Slow(str(tmp_path))), torch.zeros(9999)
    checkpoints.save({"weights": weights}, (1, False))
    weights += 1
    may_write.set()
    checkpoints.wait()
    with full_disk(1000), pytest.raises(OSError, match="too large"):
        checkpoints.save({"weights": weights}, (2, False))
        checkpoints.wait()
    assert not Checkpoints(Folder.at(tmp_path)).load()["weights"].any()

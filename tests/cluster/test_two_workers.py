"""Two real Ray Train workers against one plain process."""

import os
import threading
from contextlib import suppress

import psutil
import pytest
import ray
import torch
import worker_tasks
from support import REPOSITORY, tiny_model

from handnet.cluster.ray_train import run_on_workers
from handnet.cluster.session import ray_session, usable_resources
from handnet.config.settings import ComputeSettings
from handnet.training.loss_log import DivergedError
from handnet.training.placement import Placement
from handnet.training.validation import validate

pytestmark = pytest.mark.slow

TWO = Placement(workers=2, gpus=0, threads=1, loaders=0)


class Watcher(threading.Thread):
    """Notes the sockets and command lines of this process and all below it."""

    def __init__(self):
        super().__init__()
        self.done, self.hosts, self.commands = threading.Event(), set(), set()

    def run(self):
        while not self.done.wait(0.1):
            for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
                with suppress(psutil.Error):
                    self.commands.add(" ".join(process.cmdline()))
                    for socket in process.net_connections():
                        self.hosts |= {end.ip for end in (socket.laddr, socket.raddr) if end}


@pytest.fixture(scope="module")
def watcher():
    watcher = Watcher()
    watcher.start()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", f"{REPOSITORY}:{REPOSITORY / 'tests'}")
            with ray_session(ComputeSettings(), None):
                yield watcher
    finally:
        watcher.done.set()


@pytest.fixture(scope="module")
def samples(dataset):
    return worker_tasks.labelled_by_the_model(dataset.splits["val"])


@pytest.fixture(scope="module")
def outcome(watcher, tmp_path_factory, samples):
    """One run serves all tests, since starting workers is slow. It ends by diverging."""
    folder = tmp_path_factory.mktemp("workers")
    with pytest.raises(DivergedError) as raised:
        run_on_workers(worker_tasks.compute_everything, {"folder": folder, "samples": samples}, TWO)
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)], raised.value


@pytest.fixture
def results(outcome):
    return outcome[0]


@pytest.mark.parametrize("case", worker_tasks.CASES)
def test_losses_and_gradients_equal_one_workers(results, case):
    expected = worker_tasks.two_steps(case)
    for result in results:
        torch.testing.assert_close(result[case], expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_workers_that_share_muons_work_end_with_one_workers_weights(results, in_bfloat16):
    expected = worker_tasks.weights_after_muon(in_bfloat16)
    for result in results:
        torch.testing.assert_close(result["muon"][in_bfloat16], expected)


def test_validation_counts_each_of_an_odd_number_of_images_once(results, samples):
    expected = validate(tiny_model()[0], samples)
    assert len(samples) % 2 and 0 < expected.metrics["AP50"] < 100
    for result in results:
        assert result["validation"]["metrics"] == pytest.approx(expected.metrics)


def test_a_loss_that_is_not_finite_on_one_worker_stops_both_and_names_its_images(outcome):
    assert "`rpn_objectness` is not finite on 2.jpg, 3.jpg." in str(outcome[1])


def test_ray_stays_on_loopback_and_starts_no_api_server(results, watcher):
    assert {host.removeprefix("::ffff:") for host in watcher.hosts} - {"::1"} == {"127.0.0.1"}
    assert any("gcs_server" in command for command in watcher.commands)
    assert not any("dashboard/dashboard.py" in command for command in watcher.commands)


def test_workers_agree_on_a_precision_and_run_at_the_users_own_priority(results):
    assert [(r["bfloat16"], r["niceness"]) for r in results] == [(False, os.nice(0))] * 2


def test_a_clusters_gpus_count_only_if_pytorch_can_use_them(watcher, monkeypatch, capsys):
    (node,) = ray.nodes()
    counted = node | {"Resources": node["Resources"] | {"GPU": 1.0}}  # as Ray counts Apple's
    monkeypatch.setattr(ray, "nodes", lambda: [counted])
    (resources,) = usable_resources(ComputeSettings())
    assert resources["GPU"] == torch.cuda.is_available()
    assert ("Using the CPU" in capsys.readouterr().out) != torch.cuda.is_available()

"""Machines that are not at hand, as PyTorch and the platform would describe them."""

import io
import os
import platform
import shutil
import threading
from importlib.metadata import version
from pathlib import Path

import pytest
import ray
import torch
from servers import free_port
from support import random_batch, tiny_model

from handnet.cluster import session as cluster
from handnet.config.settings import ComputeSettings
from handnet.errors import HandnetError
from handnet.training.history import Record
from handnet.training.progress import training_progress
from handnet.utils import progress


def with_cards(monkeypatch, *capabilities):
    for name, answer in {
        "is_available": lambda: True,
        "device_count": lambda: len(capabilities),
        "get_arch_list": lambda: ["sm_75", "sm_90a", "compute_120"],
        "get_device_capability": lambda index: capabilities[index],
        "get_device_name": lambda index: f"card {index}",
    }.items():
        monkeypatch.setattr(torch.cuda, name, answer)


@pytest.fixture
def ray_gets(monkeypatch, capsys):
    """The GPUs that an embedded Ray is told of, and what the user is."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    def start():
        options = {}
        monkeypatch.setattr(ray, "init", lambda *_, **given: options.update(given))
        monkeypatch.setattr(ray, "nodes", list)
        with cluster.ray_session(ComputeSettings(), None):
            return options["num_gpus"], capsys.readouterr().out

    return start


def test_a_mac_trains_on_its_cpu(ray_gets, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    gpus, line = ray_gets()
    assert gpus == 0 and line.startswith("Using the CPU. ") and "Apple" in line


def test_an_old_driver(ray_gets, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    gpus, line = ray_gets()
    assert gpus == 0 and "update the driver" in line and line.count("\n") == 1


def test_an_old_card_beside_a_new_one(ray_gets, monkeypatch):
    with_cards(monkeypatch, (6, 1), (8, 6))
    gpus, line = ray_gets()
    assert (gpus, os.environ["CUDA_VISIBLE_DEVICES"]) == (
        1,
        "6",
    ) and "no code for the card 0" in line


def test_good_cards_need_no_word(ray_gets, monkeypatch):
    with_cards(monkeypatch, (7, 5), (12, 0))
    assert ray_gets() == (2, "")


def test_a_start_that_times_out_is_tried_again_and_ends_in_one_line(monkeypatch):
    attempts = []

    def time_out(*_, **__):
        attempts.append(1)
        raise Exception("The current node timed out during startup.\nThis could happen because")

    monkeypatch.setattr(ray, "init", time_out)
    with (
        pytest.raises(HandnetError, match=r"^Ray did not start[^\n]*$"),
        cluster.ray_session(ComputeSettings(), None),
    ):
        pass
    assert len(attempts) == 3


def test_a_log_file_gets_a_line_between_epochs(monkeypatch):
    class Log(io.StringIO):
        has_line = threading.Event()

        def write(self, text):
            if text == "step 10 of 50, loss 1.500":
                self.has_line.set()
            return super().write(text)

    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    monkeypatch.setattr("sys.stdout", Log())
    with training_progress(1, 50) as show:
        show([Record(10, 1, {"loss/total": 1.5})])
        assert Log.has_line.wait(30)


@pytest.mark.slow
def test_a_vit_takes_sizes_that_its_patches_do_not_divide():
    vit = ["model.backbone=vit_small_patch14_dinov2.lvd142m", "model.stages=[0]"]
    model, recipe = tiny_model(*vit)
    terms = model.detector(random_batch([1]), recipe).terms
    assert all(term.total.isfinite() for term in terms.values())
    with pytest.raises(HandnetError, match=r"model\.window must be a multiple of 14"):
        tiny_model(*vit, "model.window=64")


def test_the_version(handnet, capsys):
    assert handnet("--version") == 0
    assert capsys.readouterr().out == f"handnet {version('handnet')}\n"


def test_the_doctor_names_each_fault_with_its_remedy_and_changes_nothing(
    handnet, monkeypatch, capsys
):
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _, real=shutil.disk_usage: real(".")._replace(free=10**11)
    )
    assert handnet("doctor") == 0 and not list(Path().iterdir())
    topics = {line.split()[1] for line in capsys.readouterr().out.splitlines()}
    assert {"versions", "devices", "bfloat16", "store", "disk", "backbones"} <= topics

    assert handnet("preset", "demo", "compute.device=cuda") == 0
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert handnet("doctor") == 1
    device, store = (line for line in capsys.readouterr().out.splitlines() if "FAULT" in line)
    assert "compute.device=auto" in device and "server runs" in store and "hunter2" not in store

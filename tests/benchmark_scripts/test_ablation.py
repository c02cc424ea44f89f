"""`python -m benchmarks.ablation`."""

import json
import os
import re
import signal
import time

import pytest
import ray
from project import Project, needs_git, until
from support import REPOSITORY, TINY

from benchmarks.ablation import workers
from benchmarks.ablation.rows import ROWS, WITH_GAN, WITH_VAE
from benchmarks.ablation.tables import tables, training_table
from handnet.cluster.remote_task import RemoteTask
from handnet.cluster.session import ray_session
from handnet.config.params import flatten
from handnet.config.presets import preset_settings
from handnet.training.history import Record
from handnet.training.job import Job
from handnet.training.placement import Placement
from handnet.training.run_folder import RunFolder
from handnet.utils.storage import Folder


def test_the_rows_differ_only_in_what_the_paper_varies():
    preset = preset_settings("paper", ["pretrain.patience=1", "pretrain.loss.reconstruction=3"])
    settings = {row.name: row.settings(preset, seed=4) for row in ROWS}
    oxford = [flatten(s.model_dump()) for s in list(settings.values())[:4]]
    varied = {k: [row[k] for row in oxford] for k in oxford[0] if oxford[0][k] != oxford[-1][k]}
    assert varied == {
        "model.pyramid": [False, True, True, True],
        "pretrain.loss.reconstruction": [0, 0, 3, 3],
        "pretrain.loss.adversarial": [0, 0, 0, 0.01],
    }
    assert {(row["seed"], row["pretrain.patience"]) for row in oxford} == {(4, None)}
    tuned = [(s.finetune.start, s.finetune.loss.adversarial) for s in list(settings.values())[4:]]
    assert tuned == [("backbone", 0), ("backbone", 0.01), ("pretrain", 0), ("pretrain", 0.01)]


def test_a_preset_without_the_branches_still_gets_rows_with_them():
    off = ["pretrain.loss.reconstruction=0", "pretrain.loss.adversarial=0"]
    loss = WITH_GAN.settings(preset_settings("demo", off), seed=0).pretrain.loss
    assert loss.reconstruction > 0 and loss.adversarial > 0


def test_the_row_without_a_pyramid_keeps_the_range_of_anchors():
    preset = preset_settings("cpu")
    assert (preset.model.anchor_scales, ROWS[0].settings(preset, 0).model.anchor_scales) == (1, 3)


def test_a_cell_has_the_mean_the_deviation_and_the_published_figure():
    def scored(value):
        return dict.fromkeys(("mAP", "AP50", "AP75", "proposal_recall", "proposal_MABO"), value)

    scores = {row: [] for row in ROWS}
    scores |= {WITH_VAE: [scored(30), scored(32), scored(37)], WITH_GAN: [scored(5)]}
    text = tables(scores, {"pretrain": "oxford", "finetune": "egohands"})
    assert "| vae | 33.0 ± 3.6 (44.0) | 33.0 ± 3.6 (87.0) | 33.0 ± 3.6 (37.9) | 3 |" in text
    assert "| vae-gan | 5.0 (98.7) | 5.0 (79.7) | 1 |" in text
    assert "| fpn | failed (35.2) | failed (78.1) | failed (25.3) | 0 |" in text


def test_training_is_timed_without_validation_and_its_losses_are_the_late_ones():
    def history(seconds, *errors):
        steps = [Record(0, 1, {"loss/reconstruction": error}, seconds) for error in errors]
        return [*steps, Record(0, 1, {"val/mAP": 50}, 600)]

    runs = [history(15, 9, 9, 0.02, 0.04), history(45, 9, 9, 0.01, 0.01)]
    text = training_table({row: [] for row in ROWS} | {WITH_VAE: runs})
    assert "| vae | 2.0 ± 1.4 | 0.0200 ± 0.0141 |  |" in text


@pytest.mark.slow
@pytest.mark.long
def test_a_run_that_waits_keeps_its_cores_and_one_that_fails_ends_only_its_followers(tmp_path):
    class Failing(Job):
        def train(self):
            yield "started"
            ray.get(ray.remote(num_cpus=0)(lambda: time.sleep(2)).remote())
            raise ValueError("diverged")

    settings = preset_settings("demo")
    ray.cloudpickle.register_pickle_by_value(workers)
    with ray_session(settings.compute, None) as nodes:
        whole = Placement(1, gpus=0, threads=int(nodes[0]["CPU"]), loaders=0)
        run = RunFolder(Folder.at(tmp_path / "run"))
        job = Failing(settings, "pretrain", None, tmp_path.resolve, whole, run)
        starts = {"first": None, "follower": "first", "second": None}
        orders = {name: workers.Order(job, after) for name, after in starts.items()}
        task = RemoteTask(workers.run_all, orders, [ray.put(None)], whole.room_in(nodes))
        heard = [(name, str(event)) for name, event in task]
    assert heard == [
        ("first", "started"),
        ("first", "diverged"),
        ("follower", "diverged"),
        ("second", "started"),
        ("second", "diverged"),
    ]


@pytest.mark.slow
@pytest.mark.long
@needs_git
def test_a_killed_study_continues_and_leaves_the_project_alone(
    tmp_path, oxford_folder, egohands_folder
):
    project = Project.create(tmp_path / "project")
    (project.root / "benchmarks").symlink_to(REPOSITORY / "benchmarks")
    params = (project.root / "params.yaml").read_bytes()
    sources = f"pretrain.source={oxford_folder}", f"finetune.source={egohands_folder}"
    command = "python", "-m", "benchmarks.ablation", "demo", "--seeds", "1", *TINY, *sources
    with project.start(*command, "compute.device=cpu") as process:
        until(process, "fpn-seed0: finished")
        os.kill(process.pid, signal.SIGKILL)
    output = project.run(*command, "compute.device=cpu")

    assert not re.search("^fpn-seed0: epoch", output, re.MULTILINE)
    runs = {run.info.run_name: run for run in project.runs()}
    assert sorted(run.info.run_name for run in project.runs()) == sorted(
        f"{row.name}-seed0" for row in ROWS
    )
    reports = project.root / "reports" / "ablation"
    for name, run in runs.items():
        score = json.loads((reports / name / "metrics.json").read_text())["mAP"]
        assert (run.info.status, run.data.metrics["test/mAP"]) == ("FINISHED", score)
        assert len(project.curve(run, "val/mAP")) == 2
        assert f"| {name.removesuffix('-seed0')} | {score:.1f} (" in output
        assert ("loss/discriminator" in run.data.metrics) == ("gan" in name)
        folder = project.root / "work" / "storage" / run.data.tags["storage.folder"]
        trained_on = json.loads((folder / "model" / "config.json").read_text())["trained_on"]
        assert len(trained_on) == (2 if name.startswith("oxford-ego") else 1)
    assert len(list(reports.glob("*.png"))) == 5
    assert (project.root / "params.yaml").read_bytes() == params
    assert not project.versions() and not (project.root / "outputs").exists()

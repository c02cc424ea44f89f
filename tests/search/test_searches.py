"""`python -m tune` on real Ray processes."""

import json
import os
import signal

import pytest
from project import Project, needs_git, until
from servers import family_of, is_gone, titled, wait_for

from handnet.config.params import flatten, load_settings

pytestmark = [pytest.mark.slow, needs_git]

TUNE = "python", "-m", "tune", "--space", "space.yaml"
RATE = "pretrain.optimizer.learning_rate"
LEARNS, IDLES, DIVERGES = 0.002, 1e-12, 1e12


def create(folder, source, rate, others):
    """A hundred steps at a good rate are enough to beat a model that learns nothing."""
    recipe = ("epochs=2", "crops_per_epoch=400", "batch_size=4", "schedule.warmup_steps=0")
    project = Project.create(
        folder,
        *(f"pretrain.{setting}" for setting in recipe),
        "pretrain.loss.attributes=0",  # of the few hands found by then, no side may be right
        f"pretrain.source={source}",
        f"{RATE}={rate}",
        "compute.device=cpu",
        "compute.checkpoint_seconds=1",
    )
    (folder / "space.yaml").write_text(f"optimizer.learning_rate: {others}")
    return project


def statuses(project):
    """Of the parent, and of each child by its rate."""
    parent, *children = project.runs()
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert len(children) == len({run.data.params[RATE] for run in children})
    return parent.info.status, {float(run.data.params[RATE]): run.info.status for run in children}


def settings(project):
    return flatten(load_settings(project.root / "params.yaml").model_dump())


def assert_the_learner_won(project, output, before):
    assert "beat the present settings: " in output and "Traceback" not in output
    parent, *children = project.runs()
    (winner,) = (run for run in children if float(run.data.params[RATE]) == LEARNS)
    assert [step for step, _ in project.curve(winner, "loss/total")] == list(range(10, 201, 10))
    assert not any(name.startswith("test/") for name in winner.data.metrics)
    champion = project.client.get_model_version_by_alias("handnet-demo-oxford", "champion")
    assert champion.run_id == winner.info.run_id
    assert len(project.client.list_artifacts(parent.info.run_id, "report")) == 4
    assert settings(project) == before | {RATE: LEARNS}
    assert project.versions() == ["handnet-demo-oxford/1"]


def test_a_searchs_winner_is_registered_and_applied(tmp_path, oxford_folder):
    project = create(tmp_path / "project", oxford_folder, IDLES, [LEARNS])
    before = settings(project)
    output = project.run(*TUNE, "--trials", "2", "--parallel", "1", "--apply")
    assert statuses(project) == ("FINISHED", {IDLES: "FINISHED", LEARNS: "FINISHED"})
    assert_the_learner_won(project, output, before)


@pytest.mark.long
def test_a_killed_search_continues_and_outlives_a_trial_that_diverges(tmp_path, oxford_folder):
    project = create(tmp_path / "project", oxford_folder, IDLES, [LEARNS, DIVERGES])
    before = settings(project)
    with project.start(*TUNE, "--trials", "3", "--parallel", "1") as process:
        until(process, "trial 0: finished")
        until(process, "epoch 1")
        family = family_of(process)
        os.killpg(process.pid, signal.SIGKILL)
        wait_for(lambda: all(map(is_gone, family)), "Ray to follow its killed driver", seconds=90)

    output = project.run(*TUNE, "--apply")
    assert "resuming from step" in output and "trial 0:" not in output
    assert statuses(project) == (
        "FINISHED",
        {IDLES: "FINISHED", LEARNS: "FINISHED", DIVERGES: "FAILED"},
    )
    assert_the_learner_won(project, output, before)


@pytest.mark.long
def test_asha_stops_a_trial_of_two_workers_and_a_killed_one_resumes(tmp_path, oxford_folder):
    project = create(tmp_path / "project", oxford_folder, LEARNS, [IDLES, 2 * IDLES])
    with project.start(*TUNE, "--workers", "2", "--trials", "3") as process:
        until(process, "trial 1: stopped early (behind the other trials)")
        wait_for(lambda: list(project.root.glob("work/**/trials/2/*/step-*")), "the next trial")
        assert len(titled(process, "ray::RayTrainWorker")) == 2
        titled(process, r"ray::\w+\.train")[0].kill()
        output = process.stdout.read()
    assert process.wait() == 0 and "trial 2: resuming from step" in output, output
    assert "No trial beat the present settings" in output
    assert statuses(project) == (
        "FINISHED",
        {LEARNS: "FINISHED", IDLES: "KILLED", 2 * IDLES: "KILLED"},
    )
    trials = json.loads((project.root / "reports/search-pretrain/trials.json").read_text())
    assert [len(trial["epochs"]) for trial in trials] == [2, 1, 1]

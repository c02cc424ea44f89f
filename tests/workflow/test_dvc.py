"""The pipeline as users run it, on real DVC, Ray and MLflow, with a tiny model."""

import json
import shutil

import pytest
from label_writers import write
from project import Project, needs_git
from scipy.io import loadmat, savemat
from support import TINY

from handnet import HandDetector
from handnet.utils.files import digest_path

pytestmark = [pytest.mark.slow, needs_git]

FIRST_VERSIONS = ["handnet-demo-egohands/1", "handnet-demo-oxford/1"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, oxford_folder, egohands_folder):
    root = tmp_path_factory.mktemp("finished") / "project"
    sources = ["pretrain.source=data/oxford.tar.gz", "finetune.source=data/my hands"]
    project = Project.create(root, *TINY, *sources, "compute.device=cpu")
    shutil.copytree(egohands_folder, root / "data/my hands")
    shutil.make_archive(root / "data/oxford", "gztar", oxford_folder)
    project.output = project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.root, tmp_path / "project"))


def test_a_run_is_quiet_and_says_what_it_does(finished):
    for phrase in (
        "generated data",
        "Training on 1 worker",
        "Of 12 images, held out 2 for val",
        "The attribute side (left, right) keeps its head",
        "The attribute owner (other, self) starts fresh",
        "moves to version 1",
    ):
        assert phrase in finished.output
    for noise in ("Traceback", "Warning", "WARNING", "INFO", "pid="):
        assert noise not in finished.output
    assert not (finished.root.parent / "home/.ray").exists()


def test_mlflow_shows_the_whole_run(finished):
    assert finished.versions() == FIRST_VERSIONS
    first, second = finished.runs()
    assert (first.info.status, second.info.status) == ("FINISHED", "FINISHED")
    assert second.info.run_name.startswith("finetune-generated-egohands (demo, model.")
    assert "epochs=2" in first.data.tags["overrides"].split()
    assert second.data.params["finetune.loss.reconstruction"]
    assert second.data.tags["start.model"] == "models:/handnet-demo-oxford/1"
    assert second.data.tags["dataset.digest"] != first.data.tags["dataset.digest"]
    assert first.data.tags["mlflow.source.git.commit"] in finished.run("git", "rev-parse", "HEAD~")
    assert first.data.metrics["test/AP_official"] == finished.metrics("pretrain")["AP_official"]
    shown = {
        "loss/adversarial",
        "loss/discriminator",
        "learning_rate",
        "images_per_second",
        "val/mAP",
    }
    assert shown <= first.data.metrics.keys()
    assert len(finished.client.list_artifacts(first.info.run_id, "pictures")) == 9


def test_nothing_reruns_for_the_command_line_or_compute(project):
    project.replace("handnet/cli/__init__.py", "import typer", "import os, typer")
    project.replace("params.yaml", "workers: auto", "workers: 2")
    assert project.repro() == set()
    assert project.versions() == FIRST_VERSIONS and len(project.runs()) == 2


def edit_labels(project):
    labels = next(project.root.glob("data/my hands/*/CARDS_OFFICE_B_S/polygons.mat"))
    polygons = loadmat(labels)["polygons"]
    for frame in polygons[0]:
        for polygon in frame:
            polygon += 3
    savemat(labels, {"polygons": polygons})


def test_an_edited_label_outdates_its_own_phase_only(project):
    edit_labels(project)
    assert project.repro("convert-finetune") == {"download-finetune", "convert-finetune"}
    assert "nfiles: 4\n" in (project.root / "dvc.lock").read_text()  # 3 splits, and no image
    outdated = json.loads(project.run("dvc", "status", "--json"))
    assert {name for name in outdated if "register" not in name} - {"data.dvc", "inputs"} == {
        "teach-finetune",
        "train-finetune",
        "evaluate-finetune",
    }


def test_a_deleted_store_or_copy_comes_back_without_training(project, finished):
    shutil.rmtree(project.root / "work/finetune/raw")
    (project.root / "mlflow.db").unlink()
    shutil.rmtree(project.root / "mlruns")
    assert project.repro() == {"download-finetune"}
    assert project.versions() == FIRST_VERSIONS
    assert [run.data.metrics for run in project.runs()] == [r.data.metrics for r in finished.runs()]


@pytest.mark.long
def test_a_temporary_experiment_registers_in_the_project_and_applying_it_loses_no_data(project):
    edit_labels(project)
    start = "finetune.start='models:/handnet-demo-oxford@champion'"
    changes = ("-S", start, "-S", "finetune.epochs=1")
    output = project.run("dvc", "exp", "run", "--temp", "--name", "short", *changes)
    assert "train-finetune" in output and "-pretrain" not in output
    assert "is scored on this validation data first" in output
    project.run("handnet", "evaluate", "data/my hands", "models:/handnet-demo-egohands/2")

    (project.root / "data/new.jpg").write_bytes(b"taken since")
    before = digest_path(project.root / "data")
    project.run("dvc", "exp", "apply", "short")
    assert digest_path(project.root / "data") == before
    assert "reports/finetune/validation.json" in project.run("dvc", "metrics", "diff")


def test_the_own_preset_fits_itself_to_a_users_gestures_and_skips_pretraining(project):
    gestures = {f"{n}.png": [(["✊", "a/b@c"][n % 2], 8, 6, 40, 30)] for n in range(12)}
    write(project.root / "data/my gestures", gestures, "yolo")
    tiny = ["model.architecture=msp_rfcn", "model.backbone=test_resnet", "model.pretrained=false"]
    tiny += ["model.channels=8", "model.head_width=16", "model.region_size=3"]
    tiny += ["finetune.epochs=1", "finetune.crops_per_epoch=4", "finetune.batch_size=4"]
    tiny += ["finetune.hands=all"]
    project.run("handnet", "preset", "own", "finetune.source=data/my gestures", *tiny)
    output = project.run("dvc", "repro")
    assert "-pretrain" not in output and "finetune.detection.image_size=224" in output
    assert output.count("msp_rfcn has no term for") == 1
    assert project.runs()[-1].data.params["finetune.detection.image_size"] == "224"
    assert "test/class_accuracy" in project.runs()[-1].data.metrics
    assert "my-gestures/1" in project.versions()
    detector = HandDetector.load(project.root / "outputs/finetune/model")
    assert detector.attributes == {"class": ("a/b@c", "✊")}


def test_s3_gets_no_image_until_data_is_opted_in(bucket, project, tmp_path):
    project.run("dvc", "exp", "run", "-S", "finetune.name=renamed")
    assert "renamed/1" in project.versions()
    project.run("dvc", "add", "data")
    project.run("dvc", "remote", "add", "--default", "shelf", f"s3://{bucket.name}/dvc")
    project.run("dvc", "push", "--run-cache", "--all-commits")
    pushed = {entry.get()["Body"].read() for entry in bucket.objects.all()}
    assert (project.root / "outputs/pretrain/model/model.safetensors").read_bytes() in pushed
    assert not [
        c for c in pushed if c.startswith((b"\xff\xd8", b"\x89PNG", b"\x1f\x8b", b"MATLAB"))
    ]
    names = project.run("git", "log", "--all", "--name-only", "--format=").splitlines()
    assert not [name for name in names if name.startswith(("data/", "work/")) or ".png" in name]

    project.run("sh", "-c", "rm data.dvc && dvc add data && dvc push")
    project.commit()
    project.run("git", "clone", ".", str(tmp_path / "clone"))
    Project(tmp_path / "clone").run("dvc", "pull")
    for folder in ("data", "outputs"):
        assert digest_path(tmp_path / "clone" / folder) == digest_path(project.root / folder)


def test_dag_and_plots(project):
    edge = '"pipelines/dvc.yaml:register-pretrain" -> "train-finetune"'
    assert edge in project.run("dvc", "dag", "--dot")
    project.run("dvc", "plots", "show")
    page = (project.root / "dvc_plots/index.html").read_text()
    for phase in ("pretrain", "finetune"):
        assert f"{phase}/precision_recall.json" in page and f"{phase}_pictures_misses.png" in page


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("patience: null", "patience: null\n  epoch: 3", "pretrain.epoch: no such setting"),
        ("data/my hands", "data/other", "finetune.source: there is no file or folder"),
        ("data/my hands", "work/finetune/raw", "which a run rewrites"),
        ("start: pretrain", "start: outputs/finetune/model", "which a run rewrites"),
    ],
)
def test_a_bad_setting_stops_the_run_before_anything_is_deleted(project, old, new, message):
    before = digest_path(project.root / "outputs")
    project.replace("params.yaml", old, new)
    assert message in project.run("dvc", "repro", fails=True)
    assert digest_path(project.root / "outputs") == before

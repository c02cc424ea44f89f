import contextlib
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import full_disk, tiny_model

from handnet import HandDetector
from handnet.config.presets import preset_settings
from handnet.data.splits.seen import SeenImages
from handnet.errors import HandnetError
from handnet.models.model_config import TrainingData
from handnet.models.model_folder import model_digest
from handnet.registry.champion import Validation, challenge_champion
from handnet.registry.mlflow_logger import MlflowLogger
from handnet.registry.publishing import register
from handnet.registry.runs import Run, RunDescription
from handnet.registry.store import Store
from handnet.structures import Dataset
from handnet.training.history import Record
from handnet.training.validation import validate
from handnet.workflow.provenance import registered_name

DESCRIPTION = RunDescription("key", "a run", {"seed": "0"}, {"phase": "pretrain"})


@pytest.fixture
def store(empty_project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(empty_project, tmp_path / "my projéct"))
    return Store.open(create=True)


@pytest.fixture
def publish(store, tmp_path, dataset):
    """Registers the model of a seed with a claimed score, and returns the champion's number."""

    def publish(
        seed,
        score,
        data="first",
        accuracies=None,
        trained_on=(),
        device="auto",
        sources=None,
        **model,
    ):
        model, _ = tiny_model(f"seed={seed}", **model)
        seen = TrainingData(title="", settings={}, seen=SeenImages.of(trained_on).encode())
        model.config = model.config.model_copy(update={"data": (seen,)})
        model.save(tmp_path / f"model{seed}")
        metrics = {"val/mAP": score} | {
            f"val/{n}_accuracy": v for n, v in (accuracies or {}).items()
        }
        metrics |= {f"val/{name}/mAP": value for name, value in (sources or {}).items()}
        run = Run.open(store, replace(DESCRIPTION, key=str(seed)))
        version = register(run, "hands", tmp_path / f"model{seed}", metrics)
        challenge_champion(store, version, Validation(metrics, data, dataset.splits["val"], device))
        return int(store.client.get_model_version_by_alias("hands", "champion").version)

    return publish


def test_the_champion_moves_only_to_a_better_model(publish, capsys):
    assert [publish(seed, score) for seed, score in enumerate([30, 20, 30, 31])] == [1, 1, 1, 4]
    assert (
        "stays at version 1: version 2 has validation mAP 20.00, against mAP 30.00"
        in capsys.readouterr().out
    )


def test_the_champion_is_judged_on_its_attributes_too(publish):
    offers = [(57.0, {"side": 70}), (57.9, {"side": 62}), (56.5, {"side": 80, "owner": 50})]
    assert [publish(n, mAP, accuracies=a) for n, (mAP, a) in enumerate(offers)] == [1, 1, 3]


def test_the_champion_never_moves_to_a_model_that_collapses_on_one_source(publish, capsys):
    offers = [{"large": 30, "small": 50}, {"large": 80, "small": 30}, {"large": 40, "small": 47}]
    assert [publish(n, sum(s.values()) / 2, sources=s) for n, s in enumerate(offers)] == [1, 1, 3]
    assert "its mAP falls on small from 50.00 to 30.00" in capsys.readouterr().out


def test_a_champion_gains_nothing_from_validation_images_that_it_trained_on(
    publish, dataset, capsys
):
    publish(0, 90, trained_on=dataset.splits["val"][:2])
    publish(1, 99, data="second")
    assert "trained on 2 validation images, so both are scored without" in capsys.readouterr().out


def test_the_champion_is_scored_on_the_chosen_device(publish):
    publish(0, 90)
    with pytest.raises(HandnetError, match="cannot use the device cuda:99"):
        publish(1, 50, data="second", device="cuda:99")


def test_the_champion_never_moves_to_a_model_that_tells_less(publish, capsys):
    people, seats = {"owner": ("other", "self")}, {"owner": ("driver", "passenger")}
    offers = [people, {}, seats, people | {"side": ("left", "right")}]
    assert [publish(n, 10 + n, attributes=a) for n, a in enumerate(offers)] == [1, 1, 1, 4]
    assert "mAP 12.00, but it does not tell owner (other, self)" in capsys.readouterr().out


def test_on_new_validation_data_the_champion_is_scored_again(publish, store, dataset):
    publish(0, 90)
    assert publish(1, 50, data="second") == 2
    expected = validate(tiny_model()[0], dataset.splits["val"]).metrics["mAP"]
    assert float(store.client.get_model_version("hands", 1).tags["val.mAP"]) == expected


def test_the_same_weights_make_one_version_and_leave_a_chosen_champion_alone(publish, store):
    assert [publish(0, 10), publish(1, 20)] == [1, 2]
    store.client.set_registered_model_alias("hands", "champion", 1)
    assert publish(1, 20) == 1
    assert len(store.client.search_model_versions()) == 2


def test_a_moved_project_keeps_its_models(publish, tmp_path, dataset, monkeypatch):
    publish(0, 10)
    monkeypatch.chdir((tmp_path / "my projéct").rename(tmp_path / "moved"))
    image = dataset.splits["test"][0].path
    pulled, saved = (HandDetector.load(m) for m in ("models:/hands@champion", tmp_path / "model0"))
    np.testing.assert_array_equal(pulled(image, 0).boxes, saved(image, 0).boxes)
    with pytest.raises(HandnetError, match="models:/feet@champion"):
        HandDetector.load("models:/feet@champion")


@pytest.mark.parametrize(("end", "seed"), [("@champion", 0), ("/1", 0), ("/latest", 1)])
def test_a_store_pulls_from_itself_in_any_directory(publish, store, tmp_path, end, seed):
    assert [publish(0, 20), publish(1, 10)] == [1, 1]
    with contextlib.chdir(tmp_path):
        pulled = store.pull(f"models:/hands{end}", tmp_path / "pulled")
    assert model_digest(pulled) == model_digest(tmp_path / f"model{seed}")
    assert not (tmp_path / "mlflow.db").exists()


def test_loading_creates_no_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(HandnetError, match="MLFLOW_TRACKING_URI"):
        HandDetector.load("models:/hands@champion")
    assert not list(tmp_path.iterdir())


def test_a_reopened_run_takes_only_what_it_lacks(store):
    history = [Record(n, 1, {"loss/total": 20 / n, "learning_rate": 1.0}) for n in (10, 20)]
    first = Run.open(store, DESCRIPTION)
    first.log([replace(history[0], timestamp=0)])
    second = Run.open(store, replace(DESCRIPTION, params={"seed": "1"}))
    second.log(history)
    assert first.id == second.id
    points = store.client.get_metric_history(first.id, "loss/total")
    assert [(point.step, point.value) for point in points] == [(10, 2.0), (20, 1.0)]


@pytest.mark.parametrize(
    ("error", "status"), [(ValueError, "FAILED"), (KeyboardInterrupt, "KILLED")]
)
def test_a_run_says_how_it_ended(store, error, status):
    with pytest.raises(error), MlflowLogger(store) as logger:
        logger.log(DESCRIPTION, [])
        raise error
    assert store.client.get_run(Run.open(store, DESCRIPTION).id).info.status == status


def test_promoting_and_rolling_back(publish, store, handnet, tmp_path, capsys):
    assert [publish(seed, score) for seed, score in enumerate([10, 20, 15])] == [1, 2, 2]
    os.chdir(tmp_path / "my projéct")

    def after(*arguments):
        assert handnet("promote", *arguments) == 0
        return int(store.resolve("models:/hands@champion")[1])

    assert [after("models:/hands/3"), after("hands", "--back"), after("hands", "--back")] == [
        3,
        2,
        1,
    ]
    assert "no earlier version" in handnet("promote", "hands", "--back")
    assert "version=9" in handnet("promote", "hands/9").lower()
    assert after("hands/2", "--alias", "staging") == publish(1, 20) == 1
    capsys.readouterr()
    assert handnet("models") == 0
    assert [line.split()[:3] for line in capsys.readouterr().out.splitlines()[2:]] == [
        ["models:/hands/2", "@staging", "20.00"],
        ["models:/hands/1", "@champion", "10.00"],
    ]


def test_pulling_gives_the_model_with_its_card_and_overwrites_only_when_told(
    publish, handnet, tmp_path
):
    assert [publish(0, 20), publish(1, 10)] == [1, 1]
    os.chdir(tmp_path / "my projéct")
    assert handnet("pull", "hands", "kept") == 0
    assert "| `mAP` | 20.0 |" in " ".join(Path("kept/MODEL_CARD.md").read_text().split())
    assert "--replace" in handnet("pull", "models:/hands/2", "kept")
    assert handnet("pull", "models:/hands/7", "kept", "--replace") != 0
    assert model_digest(Path("kept")) == model_digest(tmp_path / "model0")
    assert handnet("pull", "models:/hands/2", "kept", "--replace") == 0
    assert model_digest(Path("kept")) == model_digest(tmp_path / "model1")


def test_a_pull_that_fails_keeps_the_old_model(publish, handnet, tmp_path, monkeypatch):
    assert [publish(0, 20), publish(1, 10)] == [1, 1]
    os.chdir(tmp_path / "my projéct")
    assert handnet("pull", "hands", "kept") == 0
    copy = shutil.copyfile

    def onto_a_full_disk(source, target, **options):
        with full_disk(100) if "kept" in Path(target).parts else contextlib.nullcontext():
            return copy(source, target, **options)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", onto_a_full_disk)
        assert "error" in handnet("pull", "hands/2", "kept", "--replace")
    for stored in Path("mlruns").rglob("model.safetensors"):
        stored.write_bytes(stored.read_bytes()[:-400] + bytes(400))
    assert "damaged" in handnet("pull", "hands/2", "kept", "--replace")
    assert model_digest(Path("kept")) == model_digest(tmp_path / "model0")


@pytest.mark.parametrize(("source", "name"), [("data", "my-projéct"), ("gloves", "gloves")])
def test_a_source_with_no_name_of_its_own_registers_under_the_projects(store, source, name):
    assert registered_name(preset_settings("own").finetune, Dataset(source, {})) == name


def test_the_experiment_is_the_setting_or_else_mlflows_variable(store, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    for setting, name in ((None, "team"), ("mine", "mine")):
        run = Run.open(Store.open(create=True, experiment=setting), DESCRIPTION)
        experiment = store.client.get_run(run.id).info.experiment_id
        assert store.client.get_experiment(experiment).name == name
    moved = Store.open(shutil.copytree(Path.cwd(), tmp_path / "moved"))
    assert "/moved/" in moved.client.get_run(run.id).info.artifact_uri


def test_a_registry_of_its_own(store, empty_project, handnet, tmp_path, monkeypatch):
    shutil.copyfile(empty_project / "tables.db", tmp_path / "registry.db")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path}/registry.db")
    tiny_model()[0].save(tmp_path / "model")
    run = Run.open(Store.open(tmp_path / "my projéct", create=True), DESCRIPTION)
    register(run, "hands", tmp_path / "model", {"val/mAP": 1})
    assert not store.versions()
    assert handnet("models") == handnet("pull", "hands/1", "kept") == 0  # outside the project
    assert model_digest(Path("kept")) == model_digest(tmp_path / "model")


def test_a_relative_sqlite_address_is_anchored_in_the_project(store, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    monkeypatch.chdir(tmp_path)
    assert Store.open(tmp_path / "my projéct").uri == store.uri


def test_listing_and_pulling_load_no_pytorch():
    code = "import sys, handnet.registry.catalogue; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

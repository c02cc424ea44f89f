"""`handnet.train` and `handnet train`, in an empty folder."""

import os
import signal
import sys
from pathlib import Path

import pytest
from label_writers import write, write_images
from project import Project
from servers import wait_for
from support import TINY

import handnet as package
from handnet.config.presets import parse_overrides
from handnet.errors import HandnetError
from handnet.registry.store import Store
from handnet.utils.files import digest_path, write_text

SETTINGS = [*TINY, "finetune.start=backbone", "compute.device=cpu", "compute.checkpoint_seconds=0"]


@pytest.mark.slow
def test_a_killed_script_resumes_without_ray_and_ends_as_the_command_does(
    tmp_path, egohands_folder, handnet, monkeypatch, capsys
):
    (tmp_path / "empty").mkdir()
    folder, settings = Project(tmp_path / "empty"), [*SETTINGS, "finetune.crops_per_epoch=160"]
    script = f"""
import sys, handnet
run = handnet.train({str(egohands_folder)!r}, preset="demo", overrides={parse_overrides(settings)})
assert run.metrics == handnet.evaluate({str(egohands_folder)!r}, run.model)
assert "ray" not in sys.modules
print("model", run.model, run.run_id)
"""
    with folder.start(sys.executable, "-c", script) as process:
        wait_for(lambda: list(folder.root.glob("work/**/step-*")), "a checkpoint")
        os.killpg(process.pid, signal.SIGKILL)
    output = folder.run(sys.executable, "-c", script)
    assert "resuming from step" in output and "Traceback" not in output
    _, model, run_id = output.splitlines()[-1].split()
    assert [(run.info.run_id, run.info.status) for run in folder.runs()] == [(run_id, "FINISHED")]
    assert folder.versions() == ["handnet-demo-egohands/1"]
    assert not list(folder.root.glob("work/**/*.jpg"))

    monkeypatch.chdir(folder.root)
    command = "train", egohands_folder, "--out", "mine", "--preset", "demo", *settings
    assert handnet(*command) == 0
    weights = (Path(each, "model.safetensors") for each in (model, folder.root / "mine"))
    assert len(set(map(digest_path, weights))) == 1
    assert handnet(*command) == 0 and "already finished" in capsys.readouterr().out
    assert "--replace" in handnet(*command, "seed=1")


@pytest.mark.slow
def test_a_preset_that_pretrains_does_so_first(handnet, oxford_folder, egohands_folder):
    overrides = parse_overrides(TINY) | {"pretrain": {"source": oxford_folder}}
    run = package.train(egohands_folder, "demo", overrides)
    config = package.HandDetector.load(run.model).engine.config
    assert config.trained_on == ("generated oxford", "generated egohands")
    assert Store.open().client.get_run(run.run_id).data.metrics["test/AP50"] == run.metrics["AP50"]


@pytest.mark.slow
def test_a_mixture_is_scored_drawn_and_described_by_source_and_replays_pretraining(
    handnet, oxford_folder, capsys
):
    for name, label in (("fists", "fist"), ("palms", "palm")):
        write(Path(name), {f"{name}{n}.png": [(label, 8, 6, 40, 30)] for n in range(12)}, "voc")
    write_images(Path("rooms"), [f"{n}.png" for n in range(12)])
    sources = [
        {"source": Path("fists"), "terms": "CC0, says *its* author"},
        Path("palms"),
        {"source": "rooms", "labels": {"coverage": "none"}},
    ]
    overrides = {"pretrain.source": oxford_folder, "finetune.hands": "all", "finetune.retain": 0.5}
    run = package.train(sources, "demo", parse_overrides(TINY) | overrides | {"finetune.name": "a"})
    assert "50% of the crops replay generated oxford" in capsys.readouterr().out
    mean = (run.metrics["fists/AP50"] + run.metrics["palms/AP50"]) / 2
    assert run.metrics["AP50"] == pytest.approx(mean, abs=0.01)
    assert {"val/palms/mAP", "test/rooms/false_alarm_rate"} <= set(
        Store.open().client.get_run(run.run_id).data.metrics
    )
    for picture in ("fists/wrong_class", "palms/detections", "rooms/false_alarms"):
        assert (run.model / f"reports/pictures/{picture}.png").exists()
    config = package.HandDetector.load(run.model).engine.config
    assert config.attributes == {"class": ("fist", "palm"), "side": ("left", "right")}
    assert config.trained_on == ("generated oxford", "fists", "palms", "rooms")
    assert package.evaluate("palms", run.model)["AP50"] == run.metrics["palms/AP50"]
    assert handnet("pull", "a", "pulled") == 0
    card = Path("pulled/MODEL_CARD.md").read_text("utf-8")
    assert "- `fists`: `CC0, says *its* author`" in card and "| `palms` |" in card

    held = parse_overrides(TINY) | {"finetune.start": run.model, "finetune.retain": 0.5}
    run = package.train("fists", "demo", held)
    assert Store.open().client.get_run(run.run_id).data.metrics["loss/retention"] > 0


@pytest.mark.long
@pytest.mark.slow
def test_two_workers_need_no_main_guard(tmp_path, egohands_folder):
    folder, overrides = Project(tmp_path), parse_overrides([*SETTINGS, "compute.workers=2"])
    call = f"handnet.train({str(egohands_folder)!r}, 'demo', {overrides})"
    write_text(tmp_path / "script.py", f"import handnet\nprint('once')\n{call}")
    output = folder.run(sys.executable, "script.py")
    assert "Training on 2 workers" in output and output.count("once") == 1


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("nowhere", {}, "there is no file or folder"),
        ("set", {"overrides": {"finetune.epoch": 3}}, "did you mean epochs"),
        ("set", {"out": "set/model"}, "inside the source"),
        ("set", {"out": "other"}, "--replace"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(handnet, source, options, message):
    for name in ("set/a.txt", "other/config.json"):
        write_text(Path(name), "mine")
    with pytest.raises(HandnetError, match=message):
        package.train(source, **options)
    assert sorted(path.name for path in Path().iterdir()) == ["other", "set"]

"""Each stage depends on what decides its result, and on nothing else."""

import os
import subprocess
import sys

import pytest
from support import REPOSITORY

from handnet.config.params import read_yaml
from handnet.config.presets import preset_settings
from handnet.config.settings import FinetuneSettings
from handnet.workflow.fingerprints import PHASE_KEYS, code_digests, fingerprint


def test_every_setting_of_a_phase_belongs_to_one_stage():
    keys = [key for stage_keys in PHASE_KEYS.values() for key in stage_keys]
    assert sorted(keys) == sorted(FinetuneSettings.model_fields)


@pytest.mark.parametrize(
    ("option", "stages"),
    [
        ({"weight": 2}, {"convert"}),
        ({"hands": "all"}, {"convert"}),
        ({"folder": "images"}, {"download", "convert"}),
        ({"terms": "CC0"}, {"convert", "train"}),
    ],
)
def test_what_an_option_of_one_source_reruns(option, stages):
    before, after = (
        preset_settings("demo", {"finetune.sources": ["a", {"source": "b"} | own]})
        for own in ({}, option)
    )
    changed = {
        s
        for s in PHASE_KEYS
        if fingerprint(s, "finetune", before) != fingerprint(s, "finetune", after)
    }
    assert changed == stages


@pytest.mark.parametrize(
    ("phase", "file"), [("pretrain", "pipelines/dvc.yaml"), ("finetune", "dvc.yaml")]
)
def test_dvc_is_told_of_the_same_settings(phase, file):
    """Of those that the first release had, that is. It learns of later ones through digests."""
    stages = read_yaml(REPOSITORY / file)["stages"]
    known = read_yaml(REPOSITORY / "tests/released/0.1.0/params.yaml")[phase]
    for stage, keys in PHASE_KEYS.items():
        expected = {f"{phase}.{key}" for key in keys if key in known}
        expected |= {"seed", "model"} if stage == "train" else set()
        assert set(stages[f"{stage}-{phase}"].get("params", [])) == expected


@pytest.mark.parametrize(
    ("override", "stages"),
    [
        ("finetune.epochs=9", set()),
        ("finetune.start=backbone", set()),
        ("compute.workers=2", set()),
        ("seed=1", {"train"}),
        ("pretrain.loss.kl=1", {"train"}),
        ("pretrain.name=mine", {"register"}),
        ("pretrain.split.holdout=0.3", {"convert"}),
        ("pretrain.hands=all", {"convert"}),
        ("pretrain.labels.skip_broken=true", {"convert"}),
        ("pretrain.source=renamed", {"download", "convert"}),
        ("viva.back_view=1", {"evaluate"}),
    ],
)
def test_what_a_setting_reruns_of_pretraining(override, stages):
    before, after = preset_settings("demo"), preset_settings("demo", [override])
    changed = {
        s
        for s in PHASE_KEYS
        if fingerprint(s, "pretrain", before) != fingerprint(s, "pretrain", after)
    }
    assert changed == stages


@pytest.mark.parametrize(
    ("module", "stages"),
    [
        ("handnet.cli", set()),
        ("handnet.cluster.ray_train", set()),
        ("handnet.search.tuner", set()),
        ("handnet.data.formats.yolo", {"convert"}),
        ("handnet.inference.video.reading", set()),
        ("handnet.inference.onnx.export", set()),
        ("handnet.data.download.http", {"download"}),
        ("handnet.data.synthetic.datasets", {"download"}),
        ("handnet.evaluation.sheets", {"evaluate", "register"}),
        ("handnet.registry.publishing", {"register"}),
        ("handnet.models.recon_rcnn.vae", {"train", "evaluate", "register"}),
    ],
)
def test_what_a_change_of_code_reruns(module, stages):
    settings = preset_settings("demo")
    code = {s: fingerprint(s, "pretrain", settings, f"pipelines.{s}")["code"] for s in PHASE_KEYS}
    assert {stage for stage in code if module in code[stage]} == stages


def test_the_stages_that_always_run_load_no_slow_library():
    code = "import sys, pipelines.inputs, pipelines.register; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True)
    assert {"torch", "mlflow", "ray", "scipy"}.isdisjoint(loaded.split())


@pytest.mark.slow
def test_the_digests_cover_exactly_what_python_loads():
    code = "import sys, pipelines.train; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code], cwd=REPOSITORY, text=True
    ).split()
    ours = {name for name in loaded if name.partition(".")[0] in ("handnet", "pipelines", "tune")}
    assert ours == code_digests("pipelines.train").keys()


def test_a_comment_or_a_docstring_reruns_nothing(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pipelines", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "pipelines").mkdir()
    (tmp_path / "pipelines/__init__.py").touch()

    def digests(time, text):
        (script := tmp_path / "pipelines/train.py").write_text(text)
        os.utime(script, (time, time))
        return code_digests("pipelines.train")

    assert digests(1, "x = 1") == digests(2, '"""Why."""\n\nx=1  # so') != digests(3, "x = 2")

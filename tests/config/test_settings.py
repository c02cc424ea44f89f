import re
import shutil

import pytest
import timm
from support import REPOSITORY

from handnet.config.editing import change_params, write_params
from handnet.config.params import flatten_keys, load_settings
from handnet.config.presets import PRESETS, preset_backbones, preset_settings
from handnet.config.settings import Settings
from handnet.errors import HandnetError


@pytest.fixture
def params(tmp_path):
    return shutil.copyfile(REPOSITORY / "params.yaml", tmp_path / "params.yaml")


def comments(path):
    return re.findall(r"#\s.*", path.read_text(encoding="utf-8"))


def test_params_explains_every_setting(params):
    explained = re.findall(r"^\s*\w+: +[^#\s].* # .", params.read_text("utf-8"), re.MULTILINE)
    assert len(explained) == len(flatten_keys(Settings))


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_written_whole_and_keeps_the_comments(params, name):
    params.write_text(params.read_text("utf-8") + "# my own note\n", "utf-8")
    before = comments(params)
    for preset in (name, "demo", name):
        write_params(params, preset_settings(preset))
        assert load_settings(params) == preset_settings(preset)
        assert comments(params) == before


def test_the_presets_backbones_exist():
    for name in preset_backbones():
        assert timm.get_pretrained_cfg(name).architecture == name.partition(".")[0]


def test_the_paper_preset_is_the_published_recipe():
    settings = preset_settings("paper")
    assert settings.model.backbone.startswith("resnet101.") and settings.model.pretrained
    for phase in (settings.pretrain, settings.finetune):
        optimizer, schedule = phase.optimizer, phase.schedule
        assert (optimizer.kind, optimizer.learning_rate, optimizer.momentum) == ("sgd", 0.005, 0.9)
        assert (optimizer.weight_decay, optimizer.backbone_factor) == (0.0005, 1)
        assert (phase.epochs, schedule.step_epochs, schedule.decay) == (10, 3, 0.1)
        assert (phase.loss.kl, phase.sampling.anchor_iou) == (0, (0.3, 0.7))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("pretrain.epoch=3", "pretrain.epoch: no such setting; did you mean epochs?"),
        ("finetun.epochs=3", "finetun: no such setting; did you mean finetune?"),
        ("pretrain.epochs=0", "pretrain.epochs: .* greater than or equal to 1"),
        ("pretrain.epochs=true", "pretrain.epochs"),
        ("finetune.loss.kl=-1", "finetune.loss.kl"),
        ("finetune.loss.kl=.nan", "finetune.loss.kl"),
        ("pretrain.augment.crop_size=100", "pretrain.augment.crop_size: .* multiple of 32"),
        ("pretrain.sampling.anchor_iou=[0.7, 0.3]", "pretrain.sampling.anchor_iou"),
        ("pretrain.accumulation=3", "batch_size must be a multiple of accumulation"),
        ("compute.workers=9", "compute.workers is 9"),
        ("model.strides=[16, 8]", "model.strides"),
        ("finetune.name=a/b", "finetune.name"),
        ("compute.storage=gs://bucket", "compute.storage"),
        ("seed.x=1", "seed"),
        ("seed", "key=value"),
        ("format_version=2", "upgrade handnet"),
    ],
)
def test_a_bad_setting_is_refused_by_name(override, message):
    with pytest.raises(HandnetError, match=message):
        preset_settings("demo", [override])


@pytest.mark.parametrize("key", ["compute.storage", "finetune.source"])
@pytest.mark.parametrize("address", ["s3://id:hunter2/x@bucket/a", "s3://bucket/a?secret=hunter2"])
def test_credentials_are_refused_and_not_repeated(key, address):
    with pytest.raises(HandnetError, match="AWS chain") as refusal:
        preset_settings("demo", [f"{key}={address}"])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("text", ["my data #2: final", "2024", "off", "a=b"])
def test_text_stays_text(params, text):
    write_params(params, preset_settings("demo", [f"finetune.source={text}"]))
    assert load_settings(params).finetune.source == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(params, encoding):
    write_params(params, preset_settings("demo"))
    text = re.sub(r"learning_rate: \S+", "learning_rate: 1e-3", params.read_text("utf-8"))
    params.write_text(text, encoding, newline="\r\n")
    rates = [f"{phase}.optimizer.learning_rate=0.001" for phase in ("pretrain", "finetune")]
    assert load_settings(params) == preset_settings("demo", rates)


def test_a_repeated_key_is_refused(params):
    params.write_text(params.read_text("utf-8") + "seed: 4\n", "utf-8")
    with pytest.raises(HandnetError, match='duplicate key "seed"'):
        load_settings(params)


def test_emptying_sources_leaves_a_valid_file(params):
    change_params(params, {"finetune.sources": []})
    assert load_settings(params).finetune.sources is None

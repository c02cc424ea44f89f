import re
import shutil
import uuid

import pytest
from support import REPOSITORY, tiny_model

from handnet.config.editing import change_params
from handnet.config.params import load_settings
from handnet.config.presets import PRESETS, preset_settings
from handnet.errors import HandnetError
from handnet.search.plan import start_variants
from handnet.search.searcher import Searcher
from handnet.search.space import Space
from handnet.search.state import Budget, SearchState
from tune.__main__ import DEFAULT_SPACE, parse_duration


@pytest.fixture
def space_of(tmp_path):
    def space_of(text, *overrides, phase="pretrain"):
        (tmp_path / "space.yaml").write_text(text)
        return Space.load(tmp_path / "space.yaml", preset_settings("demo", overrides), phase)

    return space_of


def search(space, count, score=lambda _: 1.0):
    state = SearchState(budget=Budget(trials=count))
    searcher = Searcher(space, state)
    while (config := searcher.suggest(name := uuid.uuid4().hex)) != Searcher.FINISHED:
        if config:
            changes = state.trials[config["number"]].changes
            searcher.on_trial_complete(name, {"score": score(changes)})
    return [trial.changes for trial in state.trials]


@pytest.mark.parametrize("phase", ["pretrain", "finetune"])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_present_settings_come_first_even_outside_the_space(preset, phase):
    settings = preset_settings(preset, [f"{phase}.loss.kl=0"])
    space = Space.load(DEFAULT_SPACE, settings, phase)
    first, *others = (space.settings_of(changes) for changes in search(space, 8))
    assert first == settings
    has_the_term = settings.model.architecture == "recon_rcnn"
    for loss in (other.phase(phase).loss for other in others):
        assert (loss.kl > 0) == (has_the_term and loss.reconstruction > 0)


def test_the_default_space_can_leave_out_reconstruction():
    space = Space.load(DEFAULT_SPACE, preset_settings("demo"), "pretrain")
    key = "pretrain.loss.reconstruction"
    trials = search(space, 30, lambda changes: 50 if changes[key] == 0 else 40)
    assert sum(changes[key] == 0 for changes in trials) > len(trials) / 4


def test_trials_must_all_learn_attributes_or_none(space_of):
    with pytest.raises(HandnetError, match="no score in common"):
        space_of("loss.attributes: [0, 1]")


def test_a_key_is_searched_only_where_it_applies(space_of):
    text = """
        schedule: {decay: {low: 0.1, high: 0.5}, kind: [cosine, step]}
        loss.kl: {low: 1e-5, high: 1, log: true}
        pretrain.loss.reconstruction: [0, 1]
    """
    shapes = {
        (
            changes["pretrain.schedule.kind"],
            "pretrain.schedule.decay" in changes,
            changes["pretrain.loss.reconstruction"],
            "pretrain.loss.kl" in changes,
        )
        for changes in search(space_of(text), 30)[1:]
    }
    assert shapes == {(k, k == "step", w, w > 0) for k in ("cosine", "step") for w in (0, 1)}


def test_values_take_their_settings_type_and_a_small_space_is_not_repeated(space_of):
    text = "augment.crop_size: {low: 96, high: 160, step: 32}\naugment.scale: [[1, 1], [1, 2]]"
    pairs = [tuple(changes.values()) for changes in search(space_of(text), 20)[1:]]
    assert sorted(pairs) == [(size, [1, top]) for size in (96, 128, 160) for top in (1, 2)]
    boxes = [c["pretrain.loss.box"] for c in search(space_of("loss.box: {low: 1, high: 2}"), 9)[1:]]
    assert len(set(boxes)) == 8 and all(1 <= box <= 2 for box in boxes)


def test_proposals_gather_where_scores_are_high(space_of):
    def error(changes):
        return abs(changes["pretrain.loss.box"] - 8)

    proposals = search(space_of("loss.box: {low: 0, high: 10}"), 30, lambda c: 10 - error(c))
    assert sorted(map(error, proposals[15:]))[7] < 1  # at random, the median is 3


def test_each_backbone_is_fetched_once(space_of):
    space = space_of("model.backbone: [test_resnet, resnet18]\nmodel.channels: [8, 16]")
    assert [s.model.backbone for s in start_variants(space)] == ["test_resnet", "resnet18"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one setting"),
        ("loss.boxes: [1]", "did you mean box?"),
        ("loss: [1]", "it is a section"),
        ("loss.box: 1", "neither a list"),
        ("loss.box: []", "neither a list"),
        ("loss.box: {low: 1, hi: 2}", "neither a list"),
        ("loss.box: {low: -1, high: 2}", "greater than or equal to 0"),
        ("loss.box: {low: 2, high: 1}", "low <= high"),
        ("loss.box: {low: 0, high: 1, log: true}", "low > 0"),
        ("epochs: {low: 1.5, high: 3}", "valid integer"),
        ("augment.crop_size: {low: 64, high: 128}", "multiple of 32"),
        ("schedule.kind: [linear]", "'cosine' or 'step'"),
        ("batch_size: [4, 6]\naccumulation: [1, 4]", "multiple of accumulation"),
        ("loss.box: [1]\npretrain.loss.box: [2]", "given twice"),
        ("finetune.epochs: [1]", "--phase"),
        ("split.holdout: [0.1, 0.2]", "same validation data"),
        ("hands: [all, hand]", "same validation data"),
        ("compute.workers: [1, 2]", "does not change the result"),
        ("schedule.decay: [0.1, 0.2]", "no key of"),
    ],
)
def test_a_bad_space_is_refused(space_of, text, message):
    with pytest.raises(HandnetError, match=re.escape(message)):
        space_of(text)


def test_a_starting_model_makes_the_models_keys_idle(space_of):
    space = space_of("model.channels: [8]\nseed: [1, 2]", phase="finetune")
    assert space.idle_keys() == ["model.channels"]


def test_only_the_trained_architectures_terms_are_searched(space_of, tmp_path):
    text = "loss.kl: {low: 0.1, high: 1}\nloss.box: {low: 1, high: 2}\n"
    mixed = search(space_of(text + "model.architecture: [recon_rcnn, msp_rfcn]"), 12)
    shapes = {(changes["model.architecture"], "pretrain.loss.kl" in changes) for changes in mixed}
    assert shapes == {("recon_rcnn", True), ("msp_rfcn", False)}
    tiny_model("model.architecture=msp_rfcn")[0].save(tmp_path / "model")
    inherited = space_of(text, f"finetune.start={tmp_path / 'model'}", phase="finetune")
    assert inherited.idle_keys() == ["finetune.loss.kl"]


def test_overlap_scores_leave_the_anchor_sampler_unsearched(space_of):
    text = "sampling.anchors: [32, 64]\nloss.box: {low: 1, high: 2}\n"
    assert space_of(text).idle_keys() == []
    assert space_of(text, "model.scores=overlap").idle_keys() == ["pretrain.sampling.anchors"]
    other = space_of(text, "model.scores=overlap", "model.architecture=msp_rfcn")
    assert other.idle_keys() == ["pretrain.sampling.anchors"]


def test_trials_share_first_weights_only_where_those_have_one_shape(space_of):
    space = space_of("model.window: [64, 96]\nmodel.channels: [8, 16]", "model.backbone=test_vit")
    assert [variant.model.window for variant in start_variants(space)] == [None, 64, 96]


def test_a_fitted_setting_can_be_searched(space_of):
    space = space_of(
        "augment.crop_size: {low: 64, high: 96, step: 32}", "pretrain.augment.crop_size=auto"
    )
    assert {size for changes in search(space, 5) for size in changes.values()} == {"auto", 64, 96}


def test_applying_changes_only_the_given_keys(tmp_path):
    params = shutil.copyfile(REPOSITORY / "params.yaml", tmp_path / "params.yaml")
    before = params.read_text("utf-8").splitlines()
    change_params(params, {"finetune.loss.kl": 3.2e-5, "finetune.augment.scale": [1.0, 2.0]})
    changed = [line for line in params.read_text("utf-8").splitlines() if line not in before]
    assert [line.split()[0] for line in changed] == ["kl:", "scale:"]
    assert all("#" in line for line in changed)
    finetune = load_settings(params).finetune
    assert (finetune.loss.kl, finetune.augment.scale) == (3.2e-5, (1, 2))


def test_applying_never_changes_the_other_phase_through_an_anchor(tmp_path):
    text = "pretrain: {source: a, loss: &same {box: 1}}\nfinetune: {source: b, loss: *same}\n"
    (params := tmp_path / "params.yaml").write_text(text)
    with pytest.raises(HandnetError, match="anchors"):
        change_params(params, {"finetune.loss.box": 2})
    assert params.read_text() == text


@pytest.mark.parametrize(("text", "seconds"), [("8h", 28800), ("1H 30m", 5400), ("0.5d", 43200)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds

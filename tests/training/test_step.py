import pytest
import torch
from support import losses_of, random_batch, same_weights, tiny_model, tiny_settings, weights_of

from handnet.training.graphed_step import with_room_for
from handnet.training.loss_log import DivergedError
from handnet.training.optimizers import lr_factor
from handnet.training.step import Step


def gradient(module):
    return torch.cat([w.grad.flatten() for w in module.parameters() if w.grad is not None])


def test_the_discriminator_steps_first_and_each_step_changes_only_its_own_weights():
    model, recipe = tiny_model()
    step, moments = Step(model, recipe), []

    def snapshot(*_):
        moments.append((weights_of(model.discriminator), weights_of(model.detector)))

    for optimizer in step.optimizers.values():
        optimizer.register_step_post_hook(snapshot)
    snapshot()
    step([random_batch([2, 1])])
    start, between, end = moments
    assert not same_weights(start[0], between[0]) and same_weights(start[1], between[1])
    assert same_weights(between[0], end[0]) and not same_weights(between[1], end[1])


@pytest.mark.parametrize(
    "name", ["box", "classification", "reconstruction", "adversarial", "kl", "attributes"]
)
def test_each_weight_scales_its_own_term(name):
    def outcome(weight):
        model, recipe = tiny_model(
            f"pretrain.loss.{name}={weight}", "pretrain.optimizer.clip_norm=null"
        )
        return losses_of(Step(model.double(), recipe), random_batch([2, 1])), gradient(
            model.detector
        )

    (losses, one), (more, two), (_, three) = (outcome(weight) for weight in (1, 2, 3))
    assert more["total"] - losses["total"] == pytest.approx(
        losses[name.replace("attributes", "attribute_side")]
    )
    assert (two - one).norm() > 0
    torch.testing.assert_close(three - two, two - one)


def test_accumulated_passes_are_averaged():
    def gradients(passes):
        model, recipe = tiny_model(
            f"pretrain.accumulation={len(passes)}",
            "pretrain.loss.adversarial=0",
            "pretrain.optimizer.clip_norm=null",
        )
        Step(model.double(), recipe)(passes)
        return gradient(model)

    first, second = random_batch([2, 1]), random_batch([0, 3], first_seed=2)
    expected = (gradients([first]) + gradients([second])) / 2
    torch.testing.assert_close(gradients([first, second]), expected)


def test_gradients_are_clipped():
    model, recipe = tiny_model("pretrain.optimizer.clip_norm=0.01")
    Step(model, recipe)([random_batch([2])])
    assert gradient(model.detector).norm().item() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("architecture", ["recon_rcnn", "msp_rfcn", "nano"])
def test_bfloat16_agrees_with_float32(architecture):
    full, half = (
        losses_of(Step(*tiny_model(f"model.architecture={architecture}"), m), random_batch([2, 2]))
        for m in (False, True)
    )
    assert full != half
    for name in full.keys() - {"box", "kl", "total"}:  # these follow which regions are chosen
        assert half[name] == pytest.approx(full[name], rel=0.1)


@pytest.mark.parametrize(
    ("part", "loss"),
    [
        ("detector.backbone", "rpn_objectness"),
        ("detector.decoder.layers", "reconstruction"),
        ("discriminator", "discriminator"),
    ],
)
def test_the_first_loss_that_is_not_finite_is_named_with_its_images(part, loss):
    model, recipe = tiny_model()
    step = Step(model, recipe)
    step([random_batch([1, 1], first_seed=7)])
    next(model.get_submodule(part).parameters()).data.fill_(torch.nan)
    step([random_batch([1, 1])])
    with pytest.raises(DivergedError, match=rf"`{loss}` is not finite on 0\.jpg, 1\.jpg\."):
        losses_of(step, random_batch([1, 1], first_seed=4))


@pytest.mark.parametrize(
    "change",
    ["seed=0", "model.scores=overlap", "model.architecture=msp_rfcn", "model.architecture=nano"],
)
def test_a_step_never_waits_for_its_device(change):
    """Tensors on the meta device have no values to read, and do not mix with the CPU's."""
    model, recipe = tiny_model(change, orientation="heading")
    step, meta = Step(model, recipe), torch.device("meta")
    step.optimizers = {
        name: torch.optim.SGD(model.to(meta).parameters()) for name in step.optimizers
    }
    step.learning = list(model.detector.parameters())
    step([random_batch([2, 0, 1]).to(meta)])
    assert next(model.detector.attribute_heads.parameters()).grad.is_meta


@pytest.mark.parametrize(
    "change",
    ["seed=0", "model.scores=overlap", "model.architecture=msp_rfcn", "model.architecture=nano"],
)
def test_room_for_more_hands_changes_no_loss(change):
    batch = random_batch([2, 0, 1])
    plain, padded = (
        losses_of(Step(*tiny_model(change, orientation="heading")), each)
        for each in (batch, with_room_for(16, batch))
    )
    assert padded == pytest.approx(plain, rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("step", {0: 0.2, 3: 0.8, 4: 1, 29: 1, 30: 0.1, 60: 0.01, 99: 0.001}),
        ("cosine", {0: 0.2, 25: 0.853553, 50: 0.5, 100: 0}),
    ],
)
def test_schedules(kind, expected):
    keys = ("epochs=10", "schedule.warmup_steps=4", f"schedule.kind={kind}")
    recipe = tiny_settings(*(f"pretrain.{key}" for key in keys)).pretrain
    assert {n: lr_factor(n, recipe, 10) for n in expected} == pytest.approx(expected, abs=1e-6)

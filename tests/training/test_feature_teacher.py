import pytest
import torch
from support import (
    ATTRIBUTES,
    NANO,
    detector_of,
    losses_of,
    random_batch,
    tiny_model,
    tiny_settings,
)

from handnet.errors import HandnetError
from handnet.models.hand_model import HandModel
from handnet.models.recon_rcnn.vae import cut_features
from handnet.training.initial_weights import Start, initial_model
from handnet.training.step import Step

FEATURES = ["pretrain.loss.reconstruct=features", "pretrain.teacher=teacher"]


def student_of(folder, *changes):
    tiny_model("seed=1", "model.channels=12", *changes)[0].save(folder)
    settings = tiny_settings(*FEATURES, "pretrain.optimizer.learning_rate=0.003")
    start = Start.load(settings.model).with_teacher(folder)
    model = initial_model(settings.model, settings.pretrain, ATTRIBUTES, 0, start)
    return model, Step(model, settings.pretrain, teacher=start.teacher.build())


@pytest.mark.slow
@pytest.mark.parametrize("teacher", [[], ["model.architecture=msp_rfcn"], NANO])
def test_the_decoder_learns_the_features_of_any_teacher(tmp_path, teacher):
    _, step = student_of(tmp_path, *teacher)
    batch = random_batch([2, 1])
    before = step.teacher(batch.images)
    losses = [losses_of(step, batch) for _ in range(20)]
    assert losses[-1]["reconstruction"] < 0.9 * losses[0]["reconstruction"]
    assert losses[0]["discriminator"] > 0
    assert torch.equal(step.teacher(batch.images), before)


def test_features_are_cut_where_the_box_lies():
    columns = (torch.arange(8.0) + 0.5).expand(1, 1, 8, 8) * 8
    patch = cut_features(columns, torch.tensor([[[14.0, 8, 42, 30]]]), stride=8)
    assert patch[0, 0, 0].tolist() == pytest.approx([*range(16, 42, 4)])


def test_a_student_draws_no_hands_and_can_go_on_to_learn_pixels(tmp_path):
    student, _ = student_of(tmp_path / "teacher")
    student.save(tmp_path / "student")
    assert not detector_of(HandModel.load(tmp_path / "student")).can_reconstruct
    settings = tiny_settings()
    start = Start.load(settings.model, tmp_path / "student")
    tuned = initial_model(settings.model, settings.finetune, ATTRIBUTES, 0, start)
    assert detector_of(tuned).can_reconstruct
    assert torch.equal(*(next(m.detector.box_head.parameters()) for m in (student, tuned)))


def test_features_need_a_teacher():
    with pytest.raises(HandnetError, match="needs a teacher"):
        tiny_settings(FEATURES[0])

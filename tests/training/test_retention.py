"""Fine-tuning that does not forget, and labels that a source lacks."""

import pytest
import torch
from support import NANO, TUNED, losses_of, random_batch, sample_with, tiny_model

from handnet.config.presets import preset_settings
from handnet.models.ops.matching import match, match_best_fitting
from handnet.training.initial_weights import Start
from handnet.training.retention import Retention
from handnet.training.step import Step


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [TUNED, ["model.architecture=msp_rfcn"], NANO], ids=["recon", "msp", "nano"]
)
def test_holding_to_the_start_keeps_its_outputs_on_other_images(changes):
    def drift(retain):
        model, recipe = tiny_model(*changes, "pretrain.loss.reconstruction=0")
        retention = Retention(model.detector, retain)
        step = Step(model, recipe, retention=retention)
        losses = [losses_of(step, random_batch([2, 1], 2 * n))["retention"] for n in range(6)]
        assert losses[0] == pytest.approx(0, abs=1e-6)
        other = random_batch([1, 1], first_seed=99)
        return retention(other, model.detector(other, recipe).responses).total.item()

    assert drift(0.9) < drift(0) / 2


@pytest.mark.parametrize("is_exhaustive", [True, False])
def test_far_from_every_label_is_background_only_if_all_hands_are_labelled(is_exhaustive):
    batch = random_batch([1])._replace(
        boxes=torch.tensor([[[0.0, 0, 20, 20]]]), is_exhaustive=torch.tensor([is_exhaustive])
    )
    boxes = torch.tensor([[[0.0, 0, 20, 20]] * 9 + [[12, 0, 32, 20], [40, 40, 60, 60]]])
    for matches in (match(boxes, batch, (0.5, 0.5)), match_best_fitting(boxes, boxes, batch)):
        assert matches.negative[0, -2:].tolist() == [True, is_exhaustive]


@pytest.mark.parametrize(("retain", "image_size"), [(0.25, 640), (0, 224)])
def test_close_ups_do_not_shrink_the_image_size_of_a_model_that_is_retained(
    tmp_path, retain, image_size
):
    tiny_model("pretrain.detection.image_size=640")[0].save(tmp_path)
    settings = preset_settings("own", {"finetune.retain": retain})
    start = Start.load(settings.model, tmp_path)
    recipe = start.fit_recipe(settings, "finetune", [sample_with((0, 0, 300, 300))])
    assert recipe.detection.image_size == image_size

from dataclasses import replace

import pytest
from support import sample_with

from handnet.config.presets import preset_settings
from handnet.data.autoconfig import fit_recipe, fitted_values

ALL_AUTO = "finetune.augment.crop_size=auto", "finetune.detection.anchor_sizes=auto"


def fitted(sides, width, *overrides, count=100):
    sample = replace(sample_with(*((0, 0, s, s) for s in sides)), width=width, height=width // 2)
    phase = preset_settings("own", [*ALL_AUTO, *overrides]).finetune
    return fitted_values(phase, fit_recipe(phase, [sample] * count))


@pytest.mark.parametrize(
    ("sides", "width", "image_size", "anchors", "crop_size"),
    [
        ([200], 400, 224, [65, 194], 224),  # close-ups
        ([100, 200, 400], 4000, 1280, [29, 141], 224),  # small hands in large photographs
        ([20, 40, 200], 500, 640, [23, 282], 352),  # no more than 1.3 times the pixels there are
    ],
)
def test_sizes_follow_the_hands(sides, width, image_size, anchors, crop_size):
    assert fitted(sides, width) == {
        "crops_per_epoch": 400,
        "augment.crop_size": crop_size,
        "detection.image_size": image_size,
        "detection.anchor_sizes": anchors,
    }


def test_a_number_stays_and_the_rest_is_fitted_to_it():
    values = fitted([200], 400, "finetune.detection.image_size=448", count=40_000)
    assert "detection.image_size" not in values
    assert (values["detection.anchor_sizes"], values["crops_per_epoch"]) == ([129, 388], 20_000)


@pytest.mark.parametrize(("side", "views"), [(300, (224, None)), (30, (832, 192))])
def test_a_small_image_size_needs_no_coarse_view(side, views):
    sample = replace(sample_with((0, 0, side, side)), width=640, height=480)
    detection = fit_recipe(preset_settings("own").finetune, [sample]).detection
    assert (detection.image_size, detection.coarse_size) == views

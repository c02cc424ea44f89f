"""Crops of any size of hand, mosaics, pasting and gloves. A hand is a red patch on green."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import augmentation

from handnet.config.settings import AugmentSettings
from handnet.data.augment.hand_model import random_limb
from handnet.data.augment.rendering import Canvas, render_hands
from handnet.structures import Hand, Sample, Source, box_areas

SKIN, GRASS = (220, 120, 90), (20, 140, 40)
PLAIN = {"crop_size": 128, "colour": 0, "rotation": 0, "hand_crops": 1}


def picture(folder, box, size=(400, 300), **hand):
    image, (x1, y1, x2, y2) = Image.new("RGB", size, GRASS), box
    image.paste(SKIN, (x1, (y1 + y2) // 2, x2, y2))  # a palm, and a finger
    image.paste(SKIN, (x1, y1, (x1 + x2) // 2, y2))
    image.save(path := folder / f"{x1}-{x2}.png")
    return Sample(path, path.name, *size, (Hand(box, **hand),))


def crops_of(sample, count, others=None, coarse_size=None, **settings):
    settings = AugmentSettings(**PLAIN | settings)
    augment = augmentation(settings, 400, others or [sample], coarse_size)
    return [augment(sample, seed) for seed in range(count)]


def is_skin(crop):
    return (abs(crop.image.astype(int) - SKIN) < 12).all(axis=2)


def inside(crop, boxes, margin=0):
    mask = np.zeros(crop.image.shape[:2], bool)
    for x1, y1, x2, y2 in (boxes + margin * np.array([-1, -1, 1, 1])).round().clip(0).astype(int):
        mask[y1:y2, x1:x2] = True
    return mask


def test_a_dataset_of_one_size_teaches_every_size(tmp_path):
    crops = crops_of(picture(tmp_path, (100, 50, 300, 250)), 150, any_size=1)
    sizes = [box_areas(crop.boxes)[0] ** 0.5 for crop in crops if not crop.is_ignored[0]]
    assert np.histogram(sizes, [15, 24, 36, 54, 81, 129])[0].min() > 10


def test_a_large_hand_is_shown_whole_as_the_coarse_view_sees_it_or_its_parts_are_background(
    tmp_path,
):
    crops = crops_of(picture(tmp_path, (60, 10, 340, 290)), 60, coarse_size=96, scale=(1, 1))
    whole = [box_areas(crop.boxes)[0] ** 0.5 for crop in crops if len(crop.boxes)]
    assert max(whole) == pytest.approx(280 * 96 / 400)
    assert 5 < sum(is_skin(crop).any() for crop in crops if not len(crop.boxes)) < 30


@pytest.mark.parametrize("mixing", [{"mosaic": 1}, {"paste": 1}, {"mosaic": 0.5, "paste": 0.5}])
def test_every_hand_of_every_picture_in_a_crop_has_its_box(tmp_path, mixing):
    samples = [picture(tmp_path, box) for box in ((50, 60, 90, 100), (200, 100, 300, 220))]
    counts = []
    for sample in samples:
        for crop in crops_of(sample, 25, samples, any_size=0.5, quarter_turns=0.5, **mixing):
            assert (is_skin(crop) & ~inside(crop, crop.boxes, 2)).mean() < 0.02
            for box in crop.boxes[~crop.is_ignored]:
                assert is_skin(crop)[inside(crop, box[None])].mean() > 0.3
            counts.append(len(crop.boxes))
    assert max(counts) >= (4 if "mosaic" in mixing else 2)


def test_pasting_changes_what_surrounds_a_hand(tmp_path):
    Image.new("RGB", (400, 300), "blue").save(tmp_path / "sky.png")
    sky = Sample(tmp_path / "sky.png", "sky.png", 400, 300, ())
    for crop in crops_of(picture(tmp_path, (150, 100, 220, 170)), 10, [sky], paste=1, scale=(1, 1)):
        assert (crop.image == GRASS).all(axis=2).mean() < 0.1


def test_gloves_recolour_a_hand_and_keep_only_its_side(tmp_path):
    sample = picture(tmp_path, (150, 100, 210, 160), attributes={"side": "left", "class": "bare"})
    crops = crops_of(sample, 20, gloves=1, flip=0)
    assert np.mean([is_skin(crop)[inside(crop, crop.boxes)].mean() for crop in crops]) < 0.1
    assert all(crop.attributes == [{"side": "left"}] for crop in crops)


def test_a_thumb_that_is_turned_is_no_longer_up(tmp_path):
    sample = picture(tmp_path, (150, 100, 210, 160), attributes={"class": "thumbs up"})
    assert all(crop.attributes == [{}] for crop in crops_of(sample, 5, quarter_turns=1))


@pytest.mark.parametrize(("tighten", "side"), [(False, 60), (True, 60 * 2**-0.125)])
def test_a_rotated_rectangle_teaches_the_tight_box_beside_other_sources(tmp_path, tighten, side):
    corners = ((180, 100), (210, 130), (180, 160), (150, 130))
    sample = picture(tmp_path, (150, 100, 210, 160), corners=corners)
    crops = crops_of(replace(sample, source=Source(tighten=tighten)), 20, scale=(1, 1))
    assert max(box_areas(crop.boxes)[0] ** 0.5 for crop in crops) == pytest.approx(side)


def test_the_seed_decides_every_effect(tmp_path):
    effects = dict.fromkeys(("any_size", "mosaic", "paste", "gloves", "rendered", "camera"), 0.7)
    first, second = (crops_of(picture(tmp_path, (150, 100, 210, 160)), 12, **effects) for _ in "ab")
    assert all((a.image == b.image).all() for a, b in zip(first, second, strict=True))


def test_large_sizes_are_taught_by_the_hands_that_have_the_pixels(tmp_path):
    small, large = picture(tmp_path, (50, 50, 62, 62)), picture(tmp_path, (100, 100, 180, 180))
    alone, beside = (
        max(box_areas(c.boxes).max(initial=0) for c in crops_of(small, 30, [other], any_size=1))
        for other in (small, large)
    )
    assert alone == pytest.approx((2.5 * 12) ** 2) and beside > 80**2


@pytest.mark.parametrize("seed", range(8))
def test_a_rendered_hands_box_is_tight(seed):
    hand = random_limb(np.random.default_rng(seed)).hand.moved(
        60 * np.eye(3), np.array([80, 80, 0])
    )
    canvas = Canvas(160)
    number = canvas.add(hand, np.ones(3))
    drawn = Image.fromarray(canvas.owner == number).getbbox()
    np.testing.assert_allclose(drawn, hand.box, atol=1)


@pytest.mark.parametrize("side", [32, 224])
def test_rendered_hands_that_count_can_be_seen(side):
    layers = [render_hands(side, np.random.default_rng(seed)) for seed in range(15)]
    shown = [
        layer.opacity[inside(layer, box[None])].mean()
        for layer in layers
        for box in layer.boxes[~layer.is_ignored]
    ]
    assert len(shown) > 10 and min(shown) > 0.2

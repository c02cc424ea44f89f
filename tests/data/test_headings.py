import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import augmentation, sample_with, source_dataset, tiny_settings

from handnet.config.settings import AugmentSettings
from handnet.data.augment.hand_model import random_limb
from handnet.data.dataset import digest_samples, read_dataset, write_dataset
from handnet.data.orientation import taught_orientation
from handnet.rectangles import angle_gaps, angles_of
from handnet.structures import Dataset, Hand, Sample

EAST = ((40.0, 50.0), (40.0, 70.0), (80.0, 70.0), (80.0, 50.0))
TILTED = ((10.0, 0.0), (20.0, 10.0), (10.0, 20.0), (0.0, 10.0))


@pytest.mark.parametrize("seed", range(12))
def test_a_crops_heading_points_from_its_wrist_to_its_fingers(tmp_path, seed):
    image = Image.new("RGB", (120, 120))
    ImageDraw.Draw(image).circle((46, 60), 4, "red")
    ImageDraw.Draw(image).circle((74, 60), 4, "lime")
    image.save(path := tmp_path / "a.png")
    sample = Sample(path, "a.png", 120, 120, (Hand((40, 50, 80, 70), EAST, has_heading=True),))
    settings = AugmentSettings(
        crop_size=256, hand_crops=1, rotation=180, stretch=1.5, quarter_turns=0.5, colour=0
    )
    crop = augmentation(settings, 120)(sample, seed)
    (y0, x0), (y1, x1) = (np.argwhere(crop.image[..., n] > 128).mean(axis=0) for n in (0, 1))
    ((angle, length, _, edges),) = crop.rectangles
    assert angle_gaps(np.degrees(angle), np.degrees(np.arctan2(x1 - x0, y0 - y1))) < 3
    assert (length, edges) == (pytest.approx(np.hypot(x1 - x0, y1 - y0) * 40 / 28, rel=0.05), 1)


def test_a_rendered_hands_rectangle_begins_at_its_wrist():
    random = np.random.default_rng(0)
    for limb in (random_limb(random) for _ in range(30)):
        corners, wrist = limb.hand.corners(limb.heading), limb.forearm.ends[0, 0, :2]
        near, far = np.linalg.norm(corners.reshape(2, 2, 2).mean(axis=1) - wrist, axis=1)
        assert near < far


@pytest.mark.parametrize(
    ("hand", "changes", "attributes", "taught"),
    [
        (Hand((0, 0, 9, 9), EAST, has_heading=True), [], {}, "heading"),
        (Hand((0, 0, 9, 9), TILTED), [], {}, "rectangle"),
        (Hand((0, 0, 9, 9), EAST), [], {}, None),  # a plain box, written as four corners
        (Hand((0, 0, 9, 9)), [], {}, None),
        (Hand((0, 0, 9, 9), TILTED, ignored=True), [], {}, None),
        (Hand((0, 0, 9, 9), TILTED), ["pretrain.loss.orientation=0"], {}, None),
        (Hand((0, 0, 9, 9), TILTED), [], {"angle": ("low", "high")}, None),
    ],
)
def test_what_a_dataset_teaches(hand, changes, attributes, taught):
    dataset = Dataset("a", {"train": [replace(sample_with(), hands=(hand,))]})
    plain, recipe = Dataset("b", {"train": [sample_with()]}), tiny_settings(*changes).pretrain
    assert taught_orientation(dataset, None, recipe, attributes) == taught
    assert taught_orientation(plain, dataset, recipe, attributes) == taught


def rewritten(folder, change):
    for path in folder.glob("*.json"):
        change(coco := json.loads(path.read_text()))
        path.write_text(json.dumps(coco))


def hands_of(dataset):
    return [hand for sample in dataset.splits["train"] for hand in sample.hands]


def test_headings_survive_conversion_and_leave_the_digest_alone(dataset, tmp_path):
    write_dataset(dataset, tmp_path)
    for again in (read_dataset(tmp_path), source_dataset(tmp_path)):
        assert [h.corners for h in hands_of(again)] == [h.corners for h in hands_of(dataset)]
        assert all(hand.has_heading for hand in hands_of(again))
    sample = dataset.splits["val"][0]
    plain = replace(sample, hands=tuple(replace(h, has_heading=False) for h in sample.hands))
    assert digest_samples([plain]) == digest_samples([sample])


@pytest.mark.parametrize(("name", "has_heading"), [("oxford", True), ("mine", False)])
def test_of_format_2_only_oxford_has_its_wrists_first(dataset, tmp_path, name, has_heading):
    def as_format_2(coco):
        coco["info"]["handnet"] |= {"format_version": 2, "name": name}
        for label in coco["annotations"]:
            del label["angle"]

    write_dataset(dataset, tmp_path)
    rewritten(tmp_path, as_format_2)
    assert {hand.has_heading for hand in hands_of(read_dataset(tmp_path))} == {has_heading}


@pytest.mark.parametrize("is_converted", [True, False])
def test_a_labels_angle_says_which_edge_is_the_wrist(dataset, tmp_path, is_converted):
    def reorder(coco):
        coco["info"] = coco["info"] if is_converted else {}
        for label in coco["annotations"]:
            label["corners"] = np.roll(label["corners"], 1, axis=0).tolist()

    write_dataset(dataset, tmp_path)
    rewritten(tmp_path, reorder)
    own, again = (
        sorted(angles_of(np.array([hand.corners for hand in hands_of(each) if hand.has_heading])))
        for each in (dataset, source_dataset(tmp_path))
    )
    assert again == pytest.approx(own)

from dataclasses import replace

import pytest
from PIL import Image
from support import tiny_settings

from handnet.data.attributes import learnable_attributes, mirrored
from handnet.data.loader import EpochBatches
from handnet.data.sample_table import SampleTable
from handnet.structures import UNLABELLED, Hand, Sample

ATTRIBUTES = {"owner": ("driver", "passenger"), "side": ("left", "right")}


def test_the_labels_of_a_crop_follow_its_pixels_into_the_mirror(tmp_path):
    """The driver's left hand is red on its left half, and blue on its right."""
    image = Image.new("RGB", (96, 96))
    image.paste("red", (38, 38, 48, 58))
    image.paste("blue", (48, 38, 58, 58))
    image.save(tmp_path / "a.png")
    hands = (Hand((38, 38, 58, 58), attributes={"side": "left", "owner": "driver"}),)
    sample = Sample(tmp_path / "a.png", "a.png", 96, 96, hands)
    keys = "crops_per_epoch=40", "augment.hand_crops=1", "augment.colour=0"
    recipe, seen = tiny_settings(*(f"pretrain.{key}" for key in keys)).pretrain, set()
    for batch in EpochBatches(SampleTable([sample]), ATTRIBUTES, recipe, seed=0, epoch=0):
        for index, crop in enumerate(batch.images):
            red, blue = ((crop[c] > 200).nonzero()[:, 1].float().mean() for c in (0, 2))
            labels = (int(batch.labels[name][index, 0]) for name in ("side", "owner"))
            seen.add((bool(red < blue), *labels))
    assert seen == {(True, 0, 0), (False, 1, UNLABELLED)}


@pytest.mark.parametrize(
    "value", ["left", "swipeRight", "point_LEFT", "turn cw", "counterclockwise", "thumb_r", "向左"]
)
def test_a_class_that_names_a_direction_is_unknown_in_a_mirror(value):
    assert mirrored({"class": value, "side": "right"}) == {"side": "left"}


@pytest.mark.parametrize("value", ["fist", "thumbs_up", "L", "R", "five", "self"])
def test_other_values_stay(value):
    assert mirrored({"class": value}) == {"class": value}


@pytest.mark.parametrize(
    ("override", "names"),
    [
        ("augment.flip=0.5", ["owner", "side"]),
        ("augment.flip=0", ["owner"]),  # it sees only left hands
        ("augment.flip=1", []),  # only right hands, and no seats
        ("loss.attributes=0", []),
    ],
)
def test_only_what_training_shows_two_values_of_is_learned(override, names):
    hand = Hand((0, 0, 9, 9), attributes={"side": "left", "owner": "driver", "class": "fist"})
    hands = (
        hand,
        replace(hand, attributes={"owner": "passenger"}),
        replace(hand, attributes={"class": "palm"}, ignored=True),
    )
    recipe = tiny_settings(f"pretrain.{override}").pretrain
    learned = learnable_attributes([Sample(None, "a", 9, 9, hands)], recipe)
    assert learned == {name: ATTRIBUTES[name] for name in names}

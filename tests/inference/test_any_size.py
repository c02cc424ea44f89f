"""Merging views, and tiles."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from support import detector_of, found, tiny_model

import handnet as package
from handnet.errors import HandnetError
from handnet.inference.merging import merged, survivors, weighted_by_size
from handnet.inference.tiles import find_in_tiles
from handnet.structures import box_ious
from handnet.utils.files import read_json

HAND, FINGER = (100, 100, 400, 400), (120, 110, 170, 220)


@pytest.mark.parametrize(
    ("fine", "coarse", "scores"),
    [
        ([(*FINGER, 0.7)], [(*HAND, 0.6)], [0.6]),  # a hand suppresses its surer finger
        ([(*FINGER, 0.7)], [(*HAND, 0.1)], [0.7, 0.1]),  # but a doubtful one does not
        ([(500, 0, 550, 50, 0.7)], [(*HAND, 0.6)], [0.7, 0.6]),
        ([(110, 110, 390, 390, 0.7)], [(*HAND, 0.6)], [0.7]),  # one hand, seen twice
        ([(*HAND, 0.5)], [(*HAND, 0.5)], [0.5]),
        ([(*HAND, 0.7), (*FINGER, 0.6)], [], [0.7, 0.6]),  # one view's own NMS has kept both
        ([], [], []),
    ],
)
def test_what_is_left_of_two_views(fine, coarse, scores):
    assert merged([found(*fine), found(*coarse)], nms=0.5).scores.tolist() == scores


def test_each_view_owns_a_range_of_sizes():
    boxes = np.array([[0, 0, side, side] for side in (18.0, 70, 210)])
    fine, coarse = (weighted_by_size(boxes, np.ones(3), is_coarse) for is_coarse in (False, True))
    assert (fine[:2] == 1).all() and (coarse[1:] == 1).all() and max(fine[2], coarse[0]) < 0.5


@pytest.mark.parametrize("seed", range(5))
def test_tensors_follow_the_same_rules_as_arrays(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 100, (40, 2))
    boxes = np.hstack([corners, corners + random.uniform(5, 90, (40, 2))])
    arrays = boxes, random.random(40), random.integers(3, size=40)
    kept = survivors(*arrays, 0.5)
    assert 0 < kept.sum() < 40
    assert survivors(*map(torch.tensor, arrays), 0.5).tolist() == kept.tolist()


def white_patches(image, image_size):
    """A stand-in for a model: it finds what has 16 px at its input size, even if it is cut off."""
    parts = ndimage.find_objects(ndimage.label(np.asarray(image)[..., 0])[0])
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in parts]
    smallest = 16 * max(image.size) / image_size
    return found(*((*box, 0.9) for box in boxes if max(np.subtract(box[2:], box[:2])) >= smallest))


@pytest.mark.parametrize("image_size", [224, 640])
@pytest.mark.parametrize("seed", range(4))
def test_tiles_find_each_hand_once_whatever_its_size_and_place(image_size, seed):
    random, image, hands = np.random.default_rng(seed), Image.new("RGB", (1500, 900)), []
    for side in (400, 190, 100, 60, 30, 14, 14):
        x, y = random.integers(0, np.subtract(image.size, side) + 1).tolist()
        if not np.asarray(image.crop((x - 2, y - 2, x + side + 2, y + side + 2))).any():
            hands.append((x, y, x + side, y + side))
            image.paste("white", hands[-1])
    result = find_in_tiles(lambda view: white_patches(view, image_size), image, image_size, 0.5)
    assert len(white_patches(image, image_size)) < len(hands) == len(result)
    assert (box_ious(np.array(hands, float), result.boxes).max(axis=1) == 1).all()


def test_what_is_tiny_in_the_whole_picture_does_not_suppress_a_hand_that_a_tile_finds():
    image = Image.new("RGB", (3000, 2000))
    image.paste("white", (1000, 1000, 1030, 1030))

    def find(view):
        is_whole = view.size == image.size
        return found((970, 970, 1060, 1060, 0.7)) if is_whole else white_patches(view, 640)

    assert find_in_tiles(find, image, 640, 0.5).boxes[0].tolist() == [1000, 1000, 1030, 1030]


@pytest.fixture(scope="module")
def model():
    return tiny_model("pretrain.detection.coarse_size=64")[0]


@pytest.fixture
def image():
    return np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def test_a_model_with_a_coarse_view_reports_boxes_of_both(model, image):
    detector = detector_of(tiny_model()[0])
    fine, coarse = (detector(image, 0, image_size=size).boxes for size in (96, 64))
    both = detector_of(model)(image, 0).boxes
    is_fine, is_coarse = (box_ious(both, view).max(axis=1) > 0.9 for view in (fine, coarse))
    assert (is_fine & ~is_coarse).any() and (is_coarse & ~is_fine).any()


def test_an_image_size_is_as_if_the_model_had_it(model, image, tmp_path):
    built = tiny_model("pretrain.detection.coarse_size=64", "pretrain.detection.image_size=128")[0]
    expected = detector_of(built)(image, 0).to_records()
    model.save(tmp_path)
    loaded = package.HandDetector.load(tmp_path, image_size=128)
    assert loaded(image, 0).scores == pytest.approx([hand["score"] for hand in expected], abs=1e-5)
    detector = detector_of(model)
    assert detector([image], 0, image_size=128)[0].to_records() == expected
    assert detector(image, 0).to_records() != expected


def test_tiles_leave_a_small_image_as_it_is(model, image):
    detector, small = detector_of(model), image[:70, :90]
    assert detector(small, 0, tiles=True).to_records() == detector(small, 0).to_records()
    assert len(detector(image, 0, tiles=True)) > len(detector(image, 0))


@pytest.mark.parametrize("size", [0, 31, 4097, 100.5, "640"])
def test_a_bad_image_size_is_refused(model, image, size):
    with pytest.raises(HandnetError, match="from 32 to 4096"):
        detector_of(model)(image, image_size=size)


@pytest.mark.parametrize(
    ("flags", "options"),
    [(["--tiles"], {"tiles": True}), (["--image-size", 160], {"image_size": 160})],
)
def test_the_commands_take_both(handnet, model, oxford_folder, dataset, tmp_path, flags, options):
    model.save(tmp_path / "model")
    path = dataset.splits["test"][0].path
    assert handnet("detect", "model", path, "--threshold", 0, "--json", "a.json", *flags) == 0
    scores = [record["score"] for record in read_json(tmp_path / "a.json")]
    assert scores == pytest.approx(detector_of(model)(path, 0, **options).scores, abs=1e-4)
    assert handnet("evaluate", oxford_folder, "model", "--json", "b.json", *flags) == 0
    metrics = package.evaluate(oxford_folder, "model", **options)
    assert read_json(tmp_path / "b.json") == metrics != package.evaluate(oxford_folder, "model")
    assert "finished detections" in handnet("evaluate", oxford_folder, "a.json", *flags)

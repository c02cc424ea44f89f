import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import detector_of, tiny_model

from handnet import HandDetector
from handnet.errors import HandnetError
from handnet.images import load_image
from handnet.inference.hands import Hands
from handnet.structures import Labels


@pytest.fixture
def folder(tmp_path):
    tiny_model()[0].save(tmp_path / "model")
    return tmp_path / "model"


def test_a_moved_model_gives_the_same_hands_for_every_kind_of_input(folder, dataset):
    path = dataset.splits["test"][0].path
    expected = detector_of(tiny_model()[0])(path, threshold=0)
    detector = HandDetector.load(folder.rename(folder.with_name("moved")))
    assert len(expected) > 0 and (np.diff(expected.scores) <= 0).all()
    for image in (str(path), path.read_bytes(), load_image(path), np.asarray(load_image(path))):
        np.testing.assert_array_equal(detector(image, threshold=0).boxes, expected.boxes)


def test_lists_and_opencvs_order_of_colours(folder, dataset):
    detector, paths = HandDetector.load(folder), [s.path for s in dataset.splits["test"][:2]]
    expected = [detector(path, 0).to_records() for path in paths]
    mixed = [np.asarray(load_image(paths[0]))[..., ::-1], paths[1]]
    assert [hands.to_records() for hands in detector(mixed, 0, bgr=True)] == expected
    assert detector(mixed, 0)[0].to_records() != expected[0] and detector([]) == []


@pytest.mark.parametrize("image", [None, np.zeros((4, 4)), np.zeros((0, 4, 3), np.uint8), b"text"])
def test_what_is_no_image_is_refused(folder, image):
    with pytest.raises(HandnetError, match="image"):
        HandDetector.load(folder)(image)


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_grey_and_transparent_arrays_are_read_as_their_images_are(mode):
    channels = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
    image = Image.fromarray(channels).convert(mode)
    array = np.asarray(image)
    opencv = array[..., [2, 1, 0, 3]] if mode == "RGBA" else array[..., None]
    for loaded in (load_image(array), load_image(opencv, bgr=True)):
        np.testing.assert_array_equal(loaded, load_image(image))


def test_hands_can_be_listed_cropped_and_drawn():
    side = Labels(np.array(["left", "right"]), np.array([0.7, 0.6]))
    boxes = np.array([[10.2, 30, 30, 49.5], [50, 0, 60, 10]])
    hands, image = Hands(boxes, np.array([0.9, 0.4]), {"side": side}), Image.new("RGB", (60, 60))
    assert list(hands.above(0.5)) == [
        ((10.2, 30, 30, 49.5), 0.9, {"side": ("left", 0.7)}, None, None, None)
    ]
    assert [crop.size for crop in hands.crop(image)] == [(20, 20), (10, 10)]
    assert hands.crop(image, margin=0.5)[1].size == (15, 15)
    drawn = hands.draw(image)
    assert drawn.getpixel((20, 49)) == (255, 45, 149) and drawn.getpixel((20, 40)) == (0, 0, 0)
    assert image.getbbox() is None


def test_reconstructions_come_on_request(folder):
    detector, image = HandDetector.load(folder), Image.effect_noise((90, 70), 50)
    hands = detector(image, 0, reconstruct=True)
    assert hands.reconstructions.shape == (len(hands), 32, 32, 3) and len(hands) > 2
    np.testing.assert_array_equal(hands.select([2]).reconstructions[0], hands.reconstructions[2])
    assert detector(image, 1, reconstruct=True).reconstructions.shape == (0, 32, 32, 3)
    assert detector(image, 0).reconstructions is None
    with pytest.raises(HandnetError, match="no decoder"):
        detector_of(tiny_model("pretrain.loss.reconstruction=0")[0])(image, reconstruct=True)


@pytest.mark.parametrize("size", [(1, 1), (700, 30), (31, 500)])
def test_boxes_are_in_the_images_own_pixels(folder, size):
    boxes = HandDetector.load(folder)(Image.new("L", size, 90), threshold=0).boxes
    assert boxes.min() >= 0
    np.testing.assert_allclose(boxes[:, 2:].max(axis=0), size, rtol=0.1)


@pytest.mark.parametrize("candidates", [20, 200])
def test_asking_for_more_proposals_does_not_change_the_hands(dataset, candidates):
    detector = detector_of(tiny_model(f"pretrain.detection.candidates={candidates}")[0])
    path = dataset.splits["test"][0].path
    hands, proposals = detector.engine.find(load_image(path), 300)
    assert len(proposals) > detector.engine.config.detection.proposals
    np.testing.assert_array_equal(hands.boxes, detector(path, threshold=0).boxes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade handnet"),
        ({"decoder": False}, "does not fit"),
        ({"threshold": 7}, r"no handnet model: threshold: [^\n]*$"),
    ],
)
def test_a_foreign_config_is_refused(folder, change, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(HandnetError, match=message):
        HandDetector.load(folder)


@pytest.mark.parametrize("has_digest", [True, False], ids=["new", "as before format 4"])
@pytest.mark.parametrize("byte", [b"\0", b"\xff"], ids=["zeroed", "NaN"])
def test_damaged_weights_are_refused(folder, has_digest, byte):
    weights, config = folder / "model.safetensors", folder / "config.json"
    content = weights.read_bytes()
    header = 8 + int.from_bytes(content[:8], "little")
    weights.write_bytes(content[:header].ljust(len(content), byte))
    if not has_digest:
        config.write_text(json.dumps(json.loads(config.read_text()) | {"weights_sha256": None}))
    with pytest.raises(HandnetError, match="damaged"):
        HandDetector.load(folder)


def test_one_flipped_bit_is_refused(folder):
    content = bytearray((folder / "model.safetensors").read_bytes())
    content[-4] ^= 1
    (folder / "model.safetensors").write_bytes(content)
    with pytest.raises(HandnetError, match="damaged: its sha256"):
        HandDetector.load(folder)


def test_cut_off_weights_are_refused(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(HandnetError, match="damaged"):
        HandDetector.load(folder)


def test_the_command_line_starts_without_pytorch():
    code = "import sys, handnet, handnet.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

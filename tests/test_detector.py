import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import tiny_model

from handnet import HandDetector
from handnet.errors import HandnetError
from handnet.images import load_image


@pytest.fixture
def folder(tmp_path):
    tiny_model()[0].save(tmp_path / "model")
    return tmp_path / "model"


def test_a_moved_model_gives_the_same_hands_for_every_kind_of_input(folder, dataset):
    path = dataset.splits["test"][0].path
    expected = HandDetector(tiny_model()[0])(path, threshold=0)
    detector = HandDetector.load(folder.rename(folder.with_name("moved")))
    assert len(expected) > 0 and (np.diff(expected.scores) <= 0).all()
    for image in (str(path), path.read_bytes(), load_image(path), np.asarray(load_image(path))):
        np.testing.assert_array_equal(detector(image, threshold=0).boxes, expected.boxes)


@pytest.mark.parametrize("size", [(1, 1), (700, 30), (31, 500)])
def test_boxes_are_in_the_images_own_pixels(folder, size):
    boxes = HandDetector.load(folder)(Image.new("L", size, 90), threshold=0).boxes
    assert boxes.min() >= 0
    np.testing.assert_allclose(boxes[:, 2:].max(axis=0), size, rtol=0.1)


def test_asking_for_more_proposals_does_not_change_the_hands(folder, dataset):
    detector, path = HandDetector.load(folder), dataset.splits["test"][0].path
    hands, proposals = detector.detect_with_proposals(path, 300)
    assert len(proposals) > detector.model.config.detection.proposals
    np.testing.assert_array_equal(hands.boxes, detector(path, threshold=0).boxes)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 3}, "upgrade handnet"), ({"decoder": False}, "does not fit")],
)
def test_a_foreign_config_is_refused(folder, change, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(HandnetError, match=message):
        HandDetector.load(folder)


def test_cut_off_weights_are_refused(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(HandnetError, match="damaged"):
        HandDetector.load(folder)


def test_the_command_line_starts_without_pytorch():
    code = "import sys, handnet.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

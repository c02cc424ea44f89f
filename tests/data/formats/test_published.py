import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from scipy.io import savemat
from support import source_dataset

from handnet.config.settings import DataSettings
from handnet.data import dataset as converted
from handnet.data.ingest.scan import scan
from handnet.data.synthetic import datasets as generated
from handnet.errors import HandnetError
from handnet.structures import Hand
from handnet.utils.files import digest_path

TRAIN = "training_dataset/training_data"


def write_oxford_image(root, hands):
    for kind in ("images", "annotations"):
        (root / TRAIN / kind).mkdir(parents=True)
    Image.new("RGB", (100, 60)).save(root / TRAIN / "images/a.jpg")
    savemat(root / TRAIN / "annotations/a.mat", {"boxes": np.array(hands, object)})


def test_oxford_corners_are_y_then_x_and_only_the_box_is_clipped(tmp_path):
    corners = {"a": [10, 90], "b": [20, 110], "c": [40, 100], "d": [30, 80]}
    write_oxford_image(tmp_path, [corners | {"handtype": "L"}, corners | {"handtype": ""}, corners])
    labelled, *unlabelled = source_dataset(tmp_path).splits["train"][0].hands
    points = ((90, 10), (110, 20), (100, 40), (80, 30))
    assert labelled == Hand((80, 10, 100, 40), points, {"side": "left"}, has_heading=True)
    assert [hand.attributes for hand in unlabelled] == [{}, {}]


def test_an_oxford_image_may_have_no_hand(tmp_path):
    write_oxford_image(tmp_path, [])
    assert source_dataset(tmp_path).splits["train"][0].hands == ()


@pytest.mark.parametrize("corner", [[np.nan, 1], [1, 2, 3], "text"])
def test_a_bad_oxford_corner_names_its_file(tmp_path, corner):
    write_oxford_image(tmp_path, [{"a": corner, "b": [2, 9], "c": [9, 9], "d": [9, 2]}])
    with pytest.raises(HandnetError, match=r"a\.mat, hand 1"):
        source_dataset(tmp_path)


def test_egohands_boxes_follow_the_official_rounding(tmp_path):
    video = tmp_path / "_LABELLED_SAMPLES/CHESS_COURTYARD_H_S"
    video.mkdir(parents=True)
    Image.new("RGB", (1280, 720)).save(video / "frame_0007.jpg")
    polygons = np.empty(
        (1, 1), [(k, object) for k in ("myleft", "myright", "yourleft", "yourright")]
    )
    inside, crossing = [[10.5, 20.4], [30.5, 40.6]], [[0.2, 700], [50, 725.0]]
    polygons[0, 0] = np.array(inside), np.empty((1, 0)), np.empty((0, 0)), np.array(crossing)
    savemat(video / "polygons.mat", {"polygons": polygons})
    (frame,) = scan(tmp_path, "", DataSettings(), only="val").dataset.splits["val"]
    assert frame.hands == (
        Hand((10, 19, 31, 41), None, {"side": "left", "owner": "self"}),
        Hand((0, 699, 50, 720), None, {"side": "right", "owner": "other"}),
    )


def test_wrapper_folders_and_litter_change_nothing(tmp_path, oxford_folder, dataset):
    root = shutil.copytree(oxford_folder, tmp_path / "download/hand_dataset")
    shutil.copytree(oxford_folder, tmp_path / "__MACOSX")
    for litter in ("images/._Drawn_1.jpg", "images/.DS_Store", "annotations/._Drawn_1.mat"):
        (root / TRAIN / litter).write_bytes(b"\0\5\26\7")
    for split, samples in source_dataset(tmp_path).splits.items():
        assert converted.digest_samples(samples) == converted.digest_samples(dataset.splits[split])


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("annotations/Drawn_2.mat", None, r"Drawn_2\.jpg: it has no label file"),
        ("images/Drawn_2.jpg", None, r"Drawn_2\.mat: it has no image"),
        ("annotations/Drawn_2.mat", 150, r"Drawn_2\.mat"),
        ("images/Drawn_2.jpg", 2000, r"Drawn_2\.jpg: cannot read"),
    ],
)
def test_a_missing_or_cut_off_file_is_named(tmp_path, oxford_folder, path, content, message):
    file = shutil.copytree(oxford_folder, tmp_path / "copy") / TRAIN / path
    if content is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:content])
    with pytest.raises(HandnetError, match=message):
        source_dataset(tmp_path)


def test_a_missing_frame_does_not_shift_the_labels(tmp_path, egohands_folder):
    next(shutil.copytree(egohands_folder, tmp_path / "copy").rglob("frame_0002.jpg")).unlink()
    with pytest.raises(
        HandnetError, match=r"polygons\.mat: it labels 6 frames, but its folder has 5"
    ):
        source_dataset(tmp_path)


def test_two_datasets_are_not_guessed_between(tmp_path, oxford_folder, egohands_folder):
    (tmp_path / "one").symlink_to(oxford_folder)
    (tmp_path / "two").symlink_to(egohands_folder)
    with pytest.raises(HandnetError, match="name one of them"):
        source_dataset(tmp_path)


@pytest.mark.parametrize("source", ["oxford_folder", "egohands_folder"])
def test_a_conversion_is_plain_coco_and_keeps_everything(tmp_path, request, source):
    original = source_dataset(request.getfixturevalue(source))
    for _ in range(2):
        converted.write_dataset(original, tmp_path / "out")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    copy = source_dataset(moved)
    assert (copy.name, copy.generated) == (original.name, True)
    for before, after in zip(original.splits["train"], copy.splits["train"], strict=True):
        assert after.path.read_bytes() == before.path.read_bytes()
        np.testing.assert_allclose(after.boxes, before.boxes)
        assert [replace(h, box=None) for h in after.hands] == [
            replace(h, box=None) for h in before.hands
        ]
        assert (after.name, after.video) == (before.name, before.video)
    assert min(COCO(moved / "test.json").anns) == 1


@pytest.mark.parametrize("attributes", [{"../side": "left"}, {"score": "high"}, {"side": 1}])
def test_an_attribute_that_could_not_be_reported_is_refused(tmp_path, dataset, attributes):
    converted.write_dataset(dataset, tmp_path)
    coco = json.loads((tmp_path / "val.json").read_text())
    coco["annotations"][0]["attributes"] = attributes
    (tmp_path / "val.json").write_text(json.dumps(coco))
    with pytest.raises(HandnetError, match="cannot be an attribute"):
        source_dataset(tmp_path)


def test_a_newer_conversion_is_refused(tmp_path, dataset):
    converted.write_dataset(dataset, tmp_path)
    coco = json.loads((tmp_path / "test.json").read_text())
    coco["info"]["handnet"]["format_version"] = 4
    (tmp_path / "test.json").write_text(json.dumps(coco))
    with pytest.raises(HandnetError, match="upgrade handnet"):
        source_dataset(tmp_path)


def test_generated_data_is_the_same_every_time(tmp_path, oxford_folder, dataset):
    generated.write_oxford(tmp_path, counts=(12, 5, 4))
    assert digest_path(tmp_path) == digest_path(oxford_folder)
    sides = {hand.attributes["side"] for s in dataset.splits["train"] for hand in s.hands}
    assert sides == {"left", "right"}

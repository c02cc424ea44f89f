import json
import shutil

import pytest
from label_writers import write
from support import REPOSITORY, tiny_model

from handnet.config.params import load_settings
from handnet.structures import to_xywh
from handnet.utils.files import digest_path


def test_preset_changes_nothing_when_it_refuses(handnet, tmp_path):
    params = shutil.copyfile(REPOSITORY / "params.yaml", tmp_path / "params.yaml")
    assert handnet("preset", "cpu", "seed=7") == 0
    assert "model.backbone" in handnet("preset", "demo", "model.backbone=resnet18.nonsense")
    assert "there are cpu, cpu-long, demo" in handnet("preset", "gpu2")
    assert load_settings(params).seed == 7


def test_true_boxes_score_100_on_an_archive_and_its_conversion(
    handnet, tmp_path, oxford_folder, dataset
):
    archive = shutil.make_archive(tmp_path / "oxford", "gztar", oxford_folder)
    detections = [
        {"file_name": sample.name, "bbox": to_xywh(hand.box), "score": 0.9}
        for sample in dataset.splits["test"]
        for hand in sample.hands
    ]
    (tmp_path / "found.json").write_text(json.dumps(detections))
    assert handnet("convert", archive, "converted") == 0
    for source in (archive, "converted"):
        assert (
            handnet("evaluate", source, "found.json", "--json", "out/scores.json", "--replace") == 0
        )
        assert json.loads((tmp_path / "out/scores.json").read_text())["mAP"] == 100
    assert "overwrite" in handnet("evaluate", archive, "found.json", "--json", "./found.json")


@pytest.mark.slow
@pytest.mark.parametrize("reconstruction", [0, 1])
def test_evaluate_draws_a_models_report(handnet, tmp_path, egohands_folder, reconstruction):
    tiny_model(f"pretrain.loss.reconstruction={reconstruction}")[0].save(tmp_path / "model")
    assert handnet("evaluate", egohands_folder, "model", "--split", "val", "--report", "r") == 0
    assert {path.stem for path in (tmp_path / "r/pictures").iterdir()} == {
        "detections",
        "misses",
        "false_alarms",
        "reconstructions",
        "precision_recall",
        "proposals",
        "recall_fppi",
        "confusion_side",
        "wrong_side",
    }
    assert "AP_official" not in json.loads((tmp_path / "r/metrics.json").read_text())


def test_a_missing_source_is_one_line(handnet):
    assert handnet("convert", "nowhere", "out") == "error: there is no file or folder nowhere"


@pytest.fixture
def gestures(tmp_path):
    dataset = {f"train/{n}.png": [(["[b]fist", "palm"][n % 2], 8, 6, 40, 30)] for n in range(8)}
    write(tmp_path / "my set", dataset | {"test/0.png": dataset["train/0.png"]}, "voc")
    shutil.copy(tmp_path / "my set/train/0.png", tmp_path / "my set/test/0.png")
    return tmp_path / "my set"


def test_check_reports_everything_and_fails_only_if_convert_would(handnet, gestures, capsys):
    assert "the classes are [b]fist, palm" in handnet("check", gestures)
    assert handnet("check", gestures, "--hands", "all") == 0
    report = " ".join(capsys.readouterr().out.split())
    for phrase in (
        "Format: voc",
        "class [b]fist",
        "the median is 78 it finds hands from 16 px; 0.0% are smaller",
        "no training image is without hands",
        "Left out copies of test images in train: 1, such as train/0.png",
    ):
        assert phrase in report
    assert (gestures.parent / "handnet-check.png").exists()
    (gestures / "train/1.png").unlink()
    assert "train/1.xml: there is no image" in handnet("check", gestures, "--hands", "all")
    assert handnet("check", gestures, "--hands", "palm", "--skip-broken") == 0


def test_the_source_is_never_written_to(handnet, gestures, monkeypatch):
    before = digest_path(gestures)
    monkeypatch.chdir(gestures)
    assert handnet("check", ".", "--hands", "all") == 0
    for command in (("convert", ".", "out"), ("check", ".", "--sheet", "a.png")):
        assert "lies inside the source" in handnet(*command, "--hands", "all")
    assert handnet("convert", ".", "../out", "--hands", "all") == 0
    assert digest_path(gestures) == before
    coco = json.loads((gestures.parent / "out/test.json").read_text())
    assert coco["info"]["handnet"]["name"] == "my-set"
    assert coco["images"][0]["file_name"] == "images/test/0.png"
    assert coco["annotations"][0]["attributes"] == {"class": "[b]fist"}

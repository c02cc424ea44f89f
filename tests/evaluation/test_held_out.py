"""`handnet evaluate` scores a model on images that it has not trained on."""

import json
from pathlib import Path

import pytest
from footage import write_frames
from label_writers import write_voc
from PIL import Image
from support import source_dataset, tiny_model

from handnet.config.settings import SourceSettings
from handnet.evaluation.report import Report
from handnet.training.hardware import Hardware
from handnet.training.history import Record, best_record
from handnet.training.loop import Trainer

SETTINGS = {"hands": "all", "split": {"holdout": 0.3}}


@pytest.fixture
def trained(tmp_path):
    """The dataset of a model that is saved as training leaves it."""
    write_frames(
        tmp_path / "set", {f"{n}.jpg": (["fist", "palm"][n % 2], n, 0.5) for n in range(20)}
    )
    dataset, (model, recipe) = source_dataset(tmp_path / "set", **SETTINGS), tiny_model()
    trainer = Trainer(
        model, dataset, recipe, 0, Hardware(), [SourceSettings(source="set", **SETTINGS)]
    )
    trainer.best.save(tmp_path / "model")
    return dataset


@pytest.fixture
def scored(monkeypatch):
    """The names of the images in each report."""
    names, summary = [], Report.summary

    def noting(report):
        names.append({sample.path.name for sample in report.samples})
        return summary(report)

    monkeypatch.setattr(Report, "summary", noting)
    return names


def test_a_model_knows_its_split_and_its_classes(handnet, trained, scored):
    Path("set").rename("renamed")
    assert handnet("evaluate", "renamed", "model") == 0
    assert scored == [{sample.path.name for sample in trained.splits["test"]}]


def test_images_that_it_trained_on_are_counted_and_left_out(handnet, trained, scored, capsys):
    def export(folder, samples):
        Path(folder, "test").mkdir(parents=True)
        for sample in samples:
            Image.open(sample.path).resize((320, 240)).save(Path(folder, "test", sample.name))
            labels = {f"test/{sample.name}": [("hand", *2 * sample.boxes[0])]}
            write_voc(Path(folder), labels, (320, 240))

    seen, unseen = trained.splits["train"][:3], trained.splits["test"][:2]
    export("mixed", seen + unseen)
    assert handnet("evaluate", "mixed", "model") == 0
    assert "trained on 3 of the 5 test images" in capsys.readouterr().out
    assert scored == [{sample.name for sample in unseen}]
    export("seen", seen)
    assert "trained on 3 of the 3 test images" in handnet("evaluate", "seen", "model")


def test_an_earlier_format_says_that_it_cannot_tell(handnet, trained, capsys):
    config = json.loads(Path("model/config.json").read_text())
    del config["data"]
    Path("model/config.json").write_text(json.dumps(config | {"format_version": 3}))
    assert handnet("evaluate", "set", "model", "--hands", "all") == 0
    assert "does not record its training images" in capsys.readouterr().out


def test_the_kept_epoch_is_judged_on_its_attributes_too():
    figures = [(50, 60), (57.0, 70), (57.9, 62)]
    history = [
        Record(n, n, {"val/mAP": m, "val/class_accuracy": a}) for n, (m, a) in enumerate(figures)
    ]
    assert best_record(history).epoch == 1

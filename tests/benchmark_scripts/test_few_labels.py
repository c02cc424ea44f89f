import sys

import pytest
from support import TINY

from benchmarks import few_labels
from handnet.data.dataset import write_dataset
from handnet.evaluation.held_out import unseen_by
from handnet.models.hand_model import HandModel
from handnet.utils.files import link_file


@pytest.mark.long
@pytest.mark.slow
def test_the_teacher_sees_only_the_few_labels_and_its_student_every_image(
    dataset, tmp_path, monkeypatch, capsys
):
    write_dataset(dataset, tmp_path / "data", link_file)
    arguments = [tmp_path / "data", tmp_path / "study", "--share", "0.25"]
    arguments += ["--student", "demo", *TINY, "--teacher", "demo", *TINY, "seed=1"]
    arguments += ["--taught", "pretrain.loss.reconstruct=features"]
    monkeypatch.setattr(sys, "argv", ["few_labels", *map(str, arguments)])
    few_labels.main()
    assert "The teacher labels 9 pictures." in capsys.readouterr().out

    def config(run):
        return HandModel.load(tmp_path / "study" / run).config

    def unseen(run):
        return unseen_by([config(run)], dataset.splits["train"])

    assert unseen("teacher") == unseen("few")
    assert [len(unseen(run)) for run in few_labels.RUNS] == [9, 0, 0]
    assert [run for run in few_labels.RUNS if config(run).decoder_features] == ["taught"]

    few_labels.main()
    again = capsys.readouterr().out
    assert "trained" not in again and "mAP: the teacher wins back" in again


def test_a_teacher_that_is_not_named_cannot_be_scored(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["few_labels", "data", "study", "--runs", "teacher"])
    with pytest.raises(SystemExit):
        few_labels.main()
    assert "needs --teacher" in capsys.readouterr().err

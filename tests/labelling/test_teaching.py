from dataclasses import replace
from pathlib import Path

import pytest
from footage import DiscFinder, frame, write_frames
from support import TINY, source_dataset, tiny_model

import handnet as package
from handnet.config.params import override
from handnet.config.presets import parse_overrides, preset_settings
from handnet.data.splits.seen import SeenImages
from handnet.errors import HandnetError
from handnet.labelling.ensemble import Ensemble
from handnet.labelling.teacher import Teacher
from handnet.labelling.teaching import taught_parts
from handnet.models.model_config import TrainingData
from handnet.registry.store import Store
from handnet.workflow.fingerprints import fingerprint


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("mine"), {f"p{n}.png": ("hand", n, 0.2) for n in range(20)})
    Path("new").mkdir()
    for scene in range(30, 33):
        frame(scene, 0.7)[0].save(f"new/{scene}.png")
    return source_dataset(Path("mine"))


def teach(dataset, engine, unlabelled=("new",)):
    teacher = Teacher(Ensemble(package.HandDetector(engine)), Path("cache"))
    return taught_parts(dataset, teacher, [*map(Path, unlabelled)], share=0.75)


def test_only_training_images_get_the_hands_that_they_lack(mine):
    lacking = {k: [replace(own[0], hands=()), *own[1:]] for k, own in mine.splits.items()}
    (filled,) = teach(replace(mine, splits=lacking), DiscFinder(), ()).values()
    assert filled.splits["train"][0].boxes == pytest.approx(mine.splits["train"][0].boxes, abs=1)
    assert filled.splits | {"train": filled.splits["train"][1:]} == lacking | {
        "train": lacking["train"][1:]
    }
    assert filled.labeller.fills_in and filled.title == "mine"


def test_the_teacher_sees_a_picture_once_and_forgets_a_removed_one(mine):
    first = teach(mine, DiscFinder())
    assert [source.weight for source in first] == [1, 3]
    assert teach(mine, idle := DiscFinder()) == first and idle.passes == 0
    Path("new/30.png").unlink()
    assert len([*teach(mine, idle).values()][1].splits["train"]) == 2


def test_held_out_images_reach_the_student_neither_as_copies_nor_through_the_teacher(mine):
    known, copied = mine.splits["test"][:2]
    package.images.load_image(copied.path).save("new/copy.jpg", quality=90)
    seen = TrainingData(title="mine", settings={}, seen=SeenImages.of([known]).encode())
    own, unlabelled = teach(mine, DiscFinder(data=(seen,))).values()
    assert own.splits["test"] == mine.splits["test"][1:]
    assert [s.name for s in unlabelled.splits["train"]] == [f"new/{n}.png" for n in (30, 31, 32)]


def test_unlabelled_pictures_need_a_teacher():
    with pytest.raises(HandnetError, match="needs a teacher"):
        preset_settings("demo", ["finetune.unlabelled=clips"])


def test_another_teacher_picture_or_number_of_views_reruns_the_stage(mine):
    settings, prints = (
        preset_settings("demo", ["finetune.teacher=t", "finetune.unlabelled=new"]),
        [],
    )
    for seed in (0, 0, 1):
        tiny_model(f"seed={seed}")[0].save(Path("t"))
        prints.append(fingerprint("teach", "finetune", settings))
    Path("new/30.png").unlink()
    for views in (4, 1):
        changed = override(settings, {"finetune.teacher_views": views}, "the test")
        prints.append(fingerprint("teach", "finetune", changed))
    assert prints[0] == prints[1] != prints[2] != prints[3] != prints[4]


@pytest.mark.slow
def test_a_student_keeps_its_name_and_its_card_has_the_teachers_terms(mine, handnet):
    teacher = tiny_model()[0]
    teacher.config = teacher.config.model_copy(update={"trained_on": ("oxford",), "threshold": 0.4})
    teacher.save(Path("teacher"))
    given = {"finetune": {"start": "backbone", "teacher": "teacher", "unlabelled": "new"}}
    given |= {"finetune.loss.reconstruct": "features", "compute.workers": 2}
    run = package.train("mine", "demo", parse_overrides(TINY) | given)
    assert "model_labelled" not in run.metrics
    assert Store.open().client.get_run(run.run_id).data.tags["teacher.model"] == "teacher"
    assert handnet("pull", "mine", "pulled") == 0
    card = Path("pulled/MODEL_CARD.md").read_text("utf-8")
    assert "**model-labelled**" in card and "Non-commercial" in card
    config = package.HandDetector.load(run.model).engine.config
    assert "oxford" in config.terms and config.decoder_features == teacher.config.model.channels

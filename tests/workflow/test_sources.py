"""Several sources in one phase, from the settings to the converted mixture."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from label_writers import write, write_images
from PIL import Image

from handnet.config.params import load_settings
from handnet.config.presets import preset_settings
from handnet.data.attributes import learnable_attributes
from handnet.errors import HandnetError
from handnet.structures import by_source
from handnet.workflow.convert import convert
from handnet.workflow.download import download
from handnet.workflow.inputs import check_inputs
from handnet.workflow.paths import Paths
from handnet.workflow.phase import Phase
from handnet.workflow.provenance import settings_params

pytestmark = pytest.mark.usefixtures("handnet")  # for its empty folder
NOWHERE = "http://127.0.0.1:9/set.zip"


def source(name, *classes, format="voc"):
    splits = ["train"] * 4 + ["val", "test"]
    names = [f"{split}/{name.replace('/', '-')}{n}.png" for n, split in enumerate(splits)]
    labels = {file: [(label, 8, 6, 40, 30) for label in classes] for file in names}
    write(Path(name), labels, format)
    return name


def settings_of(*sources, **others):
    return preset_settings("own", {"finetune": {"sources": list(sources)} | others})


def converted(*sources, **others):
    """As DVC does it, which first deletes the stages' outputs."""
    phase = Phase("finetune", settings_of(*sources, **others), Paths.of("finetune"))
    check_inputs(phase.settings)
    for folder in (phase.paths.raw, phase.paths.dataset):
        shutil.rmtree(folder, ignore_errors=True)
    download(phase)
    return convert(phase)


def classes_by_source(dataset):
    samples = dataset.splits["train"]
    return {
        name: {hand.attributes.get("class") for n in places for hand in samples[n].hands}
        for name, places in by_source(samples).items()
    }


def test_each_source_has_its_own_options_and_plain_hands_get_no_class():
    write_images(Path("rooms"), [f"{n}.png" for n in range(10)])
    dataset = converted(
        source("gestures", "fist", "palm", format="yolo"),
        {
            "source": source("other", "FIST", "5", "7"),
            "rename": {5: "palm", 7: "hand"},
            "weight": 3,
        },
        source("one", "peace"),
        source("plain", "hand"),
        source("sides", "left_hand", "right_hand", format="coco"),
        {"source": source("dolls", "doll", "paw"), "hands": "paw", "labels": {"coverage": "some"}},
        {"source": source("unwanted", "a", "b"), "attributes": []},
        {"source": "rooms", "labels": {"coverage": "none"}},
        hands="all",
    )
    assert classes_by_source(dataset) == {
        "gestures": {"fist", "palm"},
        "other": {"fist", "palm", None},
        "one": {"peace"},
        **{name: {None} for name in ("plain", "sides", "dolls", "unwanted")},
        "rooms": set(),
    }
    sources = {sample.source.name: sample.source for sample in dataset.splits["train"]}
    assert (sources["other"].weight, sources["dolls"].is_exhaustive) == (3, False)
    attributes = learnable_attributes(dataset.splits["train"], preset_settings("own").finetune)
    assert attributes == {"class": ("fist", "palm", "peace"), "side": ("left", "right")}


def test_only_a_source_that_changed_is_converted_again(capsys):
    first = converted(source("a", "hand"), source("b", "hand"))
    capsys.readouterr()
    label = Path("b/train/b0.xml")
    label.write_text(label.read_text().replace("<xmax>40", "<xmax>50"))
    second = converted({"source": "a", "weight": 2}, "b")
    output = capsys.readouterr().out
    assert "a is unchanged" in output and "Converting b" in output and "Converting a" not in output
    assert [d.parts[1].splits["train"][0].boxes[0, 2] for d in (first, second)] == [40, 50]
    assert len(list(Path("work/finetune/converted").iterdir())) == 2


@pytest.mark.parametrize(("split", "number"), [("test", 5), ("val", 4)])
def test_a_copy_of_another_sources_held_out_image_does_not_train(capsys, split, number):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8))
    photo.resize((80, 60)).save(f"{source('a', 'hand')}/{split}/a{number}.png")
    photo.resize((80, 60)).save(f"{source('b', 'hand')}/train/b1.png", "JPEG", quality=80)
    a, b = converted("a", "b").parts
    assert [sample.name for sample in b.splits["train"]] == ["b0.png", "b2.png", "b3.png"]
    assert len(a.splits[split]) == 1
    assert f"train images of b that look like {split} images of a: 1" in capsys.readouterr().out


@pytest.mark.parametrize("form", ["folder", "archive of a repository"])
def test_data_under_its_name_takes_the_place_of_a_download(form):
    if form == "folder":
        source("data/mine", "hand")
    else:
        source("repository/mine-1234/images", "hand")
        source("repository/mine-1234/other", "hand")
        shutil.make_archive("data/mine", "zip", "repository")
    entry = {"source": NOWHERE, "name": "mine", "folder": "images", "sha256": "0" * 64}
    dataset = converted(entry, {"source": source("b", "hand"), "files": ["b0.*", "b[45].*"]})
    assert [len(part.splits["train"]) for part in dataset.parts] == [4, 1]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["a", "b/a"], "the name a is taken"),
        (["a", "nowhere"], "finetune.sources: there is no file or folder"),
        (["a", {"source": "b/a", "name": "b", "wieght": 2}], r"entry 2\).wieght.*mean weight"),
        (["a", {"source": "b/a", "name": "b", "weight": 0}], r"entry 2\).weight"),
        (["a", {"source": "b/a", "name": "../b"}], r"entry 2\).name"),
        ([{"source": "a", "rename": {"foot": "hand"}}], "a: rename names foot, but the classes"),
        ([{"source": "a", "folder": "images"}], "a: it has no folder images"),
        ([{"source": "a", "folder": "../.."}], "a: it has no folder"),
        ([{"source": "a", "files": ["."]}], r"entry 1\).files"),
        ([{"source": "a", "files": ["x.png"]}], "a: `files` names some that the source lacks"),
        ([{"source": "a", "labels": {"coverage": "none"}}], "nothing teaches hands"),
        ([{"source": "a", "labels": {"coverage": "some"}}], "nothing teaches background"),
        (["a", "empty"], "empty has no labelled hand.*coverage"),
    ],
)
def test_bad_sources_are_refused_by_name(sources, message):
    source("a", "hand"), source("b/a", "hand"), source("empty")
    with pytest.raises(HandnetError, match=message):
        converted(*sources)


def test_source_and_sources_replace_each_other_in_the_file(handnet):
    def finetune():
        return load_settings(Path("params.yaml")).finetune

    assert handnet("preset", "general") == 0
    assert finetune() == preset_settings("general").finetune and finetune().source is None
    assert handnet("set", "finetune.source=mine") == 0
    assert [entry.source for entry in finetune().entries] == ["mine"]
    assert handnet("set", "finetune.sources=[a, {source: b, rename: {x.y: z}}]") == 0
    assert (finetune().source, finetune().entries[1].rename) == (None, {"x.y": "z"})
    for rename in ({"a": "b"}, {"c": "d"}):
        assert handnet("set", f"finetune.rename={rename}") == 0 and finetune().rename == rename
    assert "not both" in handnet("set", "finetune.source=a", "finetune.sources=[b]")


def test_open_has_no_data_for_research_only_and_each_set_is_pinned_and_has_terms():
    finetune = preset_settings("open").finetune
    assert finetune.start == "backbone"
    assert [e.name for e in finetune.entries] == [
        "webcam",
        "gloves",
        "oriented",
        "gestures",
        "coco",
    ]
    assert all(entry.terms and len(Path(entry.source).stem) == 40 for entry in finetune.entries)


def test_no_password_of_any_source_is_logged_or_printed(handnet, capsys):
    secret = "https://me:hunter2@host/a.zip?key=hunter2"
    settings = settings_of(secret, {"source": [secret], "name": "b", "rename": {"a@b": "c"}})
    params = settings_params(settings, "finetune")
    assert params["finetune.sources.2.rename"] == "{'a@b': 'c'}"
    handnet("preset", "own")
    assert handnet("set", f"finetune.sources=[{{source: '{secret}'}}]") == 0
    assert "hunter2" not in str(params) + capsys.readouterr().out

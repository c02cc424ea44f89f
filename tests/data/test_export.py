"""`handnet convert --to`."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from label_writers import SIZE, coco_document, samples_in
from PIL import Image
from pycocotools.coco import COCO
from ruamel.yaml import YAML

from handnet.data.export.naming import unique_stems
from handnet.images import load_image
from handnet.utils.files import digest_path, list_files, write_json, write_text

FORMATS = ("coco", "yolo", "voc")
BOX, OTHER_BOX = (8, 6, 40, 30), (30.25, 20.5, 80, 60)
PLAIN = {f"{split}/{split[:2]}.png": [("hand", *BOX)] for split in ("train", "val", "test")}
ODD_CLASSES = ("no", "007", "1:2", "#1", "a<b & 'c\"", "拳👊")
NOTICE = {"format_version": 1, "trained_on": {"egohands": None}, "fills_in": False}


def picture(name):
    """Smooth, so that JPEG keeps it, and unlike any other, so that none is a copy."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    coarse = Image.fromarray(random.integers(256, size=(3, 4, 3), dtype=np.uint8))
    return coarse.resize(SIZE, Image.Resampling.BICUBIC)


def write_source(dataset, root=Path("source"), ignored=()):
    for name in dataset:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture(name).save(root / name)
    document = coco_document(dataset)
    for place in ignored:
        document["annotations"][place]["iscrowd"] = 1
    write_json(root / "labels.json", document)


def contents(root):
    def described(hand):
        return np.round(hand.box, 3).tolist(), hand.attributes.get("class", ""), hand.ignored

    samples = samples_in(Path(root), hands="all").values()
    return sorted((split, [*map(described, sample.hands)]) for split, sample in samples)


def names_in(root):
    return {path.relative_to(root).as_posix() for path in Path(root).rglob("*")}


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.mark.parametrize("to", FORMATS)
def test_a_round_trip_keeps_boxes_classes_splits_and_each_image(handnet, to):
    stems = ("a", "A", "x/a", "x_a", "a.jpg", "a-2", "train", "classes", "labelmap", "#b c%20")
    names = [*(f"train/{stem}.png" for stem in stems), "train/a.jpg", "val/a.png", "test/a.png"]
    dataset = {
        name: [(ODD_CLASSES[n % 6], n, 6, 40, 30), ("no", *OTHER_BOX)]
        for n, name in enumerate(names)
    }
    write_source(dataset | {"val/empty.png": []}, ignored=() if to == "yolo" else (1, 23))
    assert handnet("convert", "source", "out", "--to", to, "--hands", "all") == 0
    assert contents("out") == contents("source") and len(contents("out")) == len(names) + 1
    for _, sample in samples_in(Path("out"), hands="all").values():
        name = names[round(sample.hands[0].box[0])] if sample.hands else "val/empty.png"
        assert distance(load_image(sample.path), picture(name)) < 4


@pytest.mark.parametrize(
    ("to", "files"),
    [
        ("coco", "annotations/instances_val.json images/val/va.png"),
        ("yolo", "data.yaml val.txt images/val/va.png labels/val/va.txt"),
        ("voc", "labelmap.txt ImageSets/Main/val.txt JPEGImages/va.jpg Annotations/va.xml"),
    ],
)
def test_the_layout_is_that_which_cvat_imports(handnet, to, files):
    write_source(PLAIN)
    write_json(Path("source/model-labelled.json"), NOTICE)
    assert handnet("convert", "source", "out", "--to", to) == 0
    assert names_in("out") >= set(files.split())
    assert json.loads(Path("out/model-labelled.json").read_text()) == NOTICE
    assert contents("out") == contents("source")


def test_yolo_names_stay_text_in_older_yaml(handnet):
    write_source(PLAIN | {"train/b.png": [(name, *BOX) for name in ODD_CLASSES]})
    assert handnet("convert", "source", "out", "--to", "yolo", "--hands", "all") == 0
    text = Path("out/data.yaml").read_text(encoding="utf-8")
    assert YAML(typ="safe", pure=True).load(f"%YAML 1.1\n---\n{text}") == {
        "path": "./",
        **{split: f"{split}.txt" for split in ("train", "val", "test")},
        "names": dict(enumerate(sorted([*ODD_CLASSES, "hand"]))),
    }
    assert Path("out/val.txt").read_text() == "./images/val/va.png\n"


def test_a_class_that_is_alone_keeps_its_name(handnet):
    write_source({name: [("fist", *BOX)] for name in PLAIN})
    assert handnet("convert", "source", "out", "--to", "coco", "--hands", "all") == 0
    coco = COCO("out/annotations/instances_val.json")
    assert coco.cats[coco.anns[1]["category_id"]]["name"] == "fist"
    assert digest_path(Path("out/images/val/va.png")) == digest_path(Path("source/val/va.png"))


def test_coco_keeps_headings_and_that_images_are_generated(handnet, oxford_folder, dataset):
    assert handnet("convert", oxford_folder, "out", "--to", "coco") == 0
    read = {digest_path(sample.path): sample for _, sample in samples_in(Path("out")).values()}
    for sample in dataset.splits["test"]:
        for old, new in zip(sample.hands, read[digest_path(sample.path)].hands, strict=True):
            assert new.has_heading and np.allclose(old.corners, new.corners)
    assert Path("out/GENERATED.txt").exists()


@pytest.mark.parametrize("to", FORMATS)
def test_side_and_owner_come_back_or_are_said_to_be_lost(handnet, egohands_folder, capsys, to):
    def labels(root):
        hands = (hand for _, sample in samples_in(Path(root)).values() for hand in sample.hands)
        return sorted((*np.round(hand.box), *sorted(hand.attributes.items())) for hand in hands)

    assert handnet("convert", egohands_folder, "out", "--to", to) == 0
    is_lost = "Attributes (owner, side) are left out" in capsys.readouterr().out
    assert is_lost == (to == "yolo") == (labels("out") != labels(egohands_folder))


def test_yolo_hides_ignored_hands_and_says_so(handnet, capsys):
    write_source({"train/b.png": [("hand", *BOX), ("hand", *OTHER_BOX)]} | PLAIN, ignored=[1])
    assert handnet("convert", "source", "out", "--to", "yolo") == 0
    assert "ignored hands (1)" in capsys.readouterr().out
    _, sample = samples_in(Path("out"))["images/train/b.png"]
    assert np.allclose(sample.boxes, [BOX])
    pixels = np.asarray(load_image(sample.path))
    assert (pixels[30:, 30:] == 114).all()
    assert distance(pixels[:30, :40], picture("train/b.png").crop((0, 0, 40, 30))) == 0


@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.tif", "b.heic"])
def test_images_are_written_upright_as_jpeg_or_png(handnet, name):
    write_source(PLAIN)
    document = coco_document(PLAIN | {f"train/{name}": [("hand", *BOX)]})
    write_json(Path("source/labels.json"), document)
    upright, path, exif = picture(name), Path("source/train", name), Image.Exif()
    exif[0x0112] = 6
    if name.endswith("heic"):
        pillow_heif.from_pillow(upright).save(path, quality=95)
    else:
        upright.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    assert handnet("convert", "source", "out", "--to", "coco") == 0
    with Image.open(next(Path("out/images/train").glob("b.*"))) as written:
        assert written.format in ("JPEG", "PNG") and not written.getexif()
        assert distance(written, upright) < 4
    assert contents("out") == contents("source")


def test_a_new_export_leaves_nothing_of_the_last(handnet):
    write_source(PLAIN | {"train/gone.png": []})
    write_source(PLAIN, Path("other"))
    assert handnet("convert", "source", "out", "--to", "voc") == 0
    assert handnet("convert", "source", "out", "--to", "yolo") == 0
    write_text(Path("out/notes.md"), "mine")
    assert "--replace" in handnet("convert", "other", "out", "--to", "coco")
    assert handnet("convert", "other", "out", "--to", "coco", "--replace") == 0
    assert handnet("convert", "other", "fresh", "--to", "coco") == 0
    assert names_in("out") == names_in("fresh") | {"notes.md"}


@pytest.mark.parametrize("text", ["0 0.5 0.5 0.1 0.1\n", ""])
@pytest.mark.parametrize("to", ["yolo", "voc"])
def test_edited_labels_are_kept(handnet, to, text):
    write_source(PLAIN)
    assert handnet("convert", "source", "out", "--to", "yolo") == 0
    write_text(Path("out/labels/val/va.txt"), text)
    before = digest_path(Path("out"))
    assert "va.txt has been edited" in handnet("convert", "source", "out", "--to", to)
    assert digest_path(Path("out")) == before
    assert handnet("convert", "source", "out", "--to", to, "--replace") == 0


@pytest.mark.parametrize(
    ("file", "options"),
    [("data.yaml", []), ("images/val/va.png", ["--replace"]), ("labels/a.txt", ["--replace"])],
)
def test_the_users_files_are_kept(handnet, file, options):
    write_source(PLAIN)
    write_text(path := Path("out", file), "mine")
    assert file in handnet("convert", "source", "out", "--to", "yolo", *options)
    assert [*list_files(Path("out"))] == [path] and path.read_text() == "mine"


def test_the_source_is_never_written_to(handnet):
    write_source(PLAIN)
    assert "inside the source" in handnet("convert", "source", "source/out", "--to", "voc")
    assert handnet("convert", "source", "out", "--to", "coco") == 0
    options = "--to", "voc", "--coverage", "none", "--replace"
    assert "would replace" in handnet("convert", "out/images", "out", *options)


def test_a_failure_leaves_the_last_export(handnet):
    write_source(PLAIN)
    assert handnet("convert", "source", "out", "--to", "yolo") == 0
    before = names_in("out"), digest_path(Path("out"))
    shutil.rmtree("source")
    write_source({name: [("a\x01", *BOX)] for name in PLAIN})
    assert "XML" in handnet("convert", "source", "out", "--to", "voc", "--hands", "all")
    assert (names_in("out"), digest_path(Path("out"))) == before


def test_only_names_that_collide_are_numbered():
    names = ["a.jpg", "a.png", "a-2.jpg", "x/y.v1.jpg", f"{'拳/' * 200}z.jpg"]
    *stems, long = unique_stems(names)
    assert stems == ["a", "a-3", "a-2", "x_y.v1"] and len(long.encode()) <= 200

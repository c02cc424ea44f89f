import pytest
from support import source_dataset

from handnet.data.dataset import read_dataset, write_dataset
from handnet.data.sample_table import SampleTable
from handnet.errors import HandnetError
from handnet.utils.files import read_json, write_json


@pytest.fixture
def folder(oxford_folder, tmp_path):
    write_dataset(source_dataset(oxford_folder), tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("rows", "change", "message"),
    [
        ("images", {"id": 2}, "two images have the id 2"),
        ("images", {"file_name": "images/train/../../a.jpg"}, "outside the dataset"),
        ("images", {"file_name": "images/train/.."}, "outside the dataset"),
        ("images", {"file_name": r"images/train/..\..\../a.jpg"}, "outside the dataset"),
        ("annotations", {"image_id": 999}, "there is no image 999"),
        ("annotations", {"bbox": [1, 1, 0, 5]}, "breaks the schema.*has no area"),
    ],
)
def test_a_wrong_edit_is_named(folder, rows, change, message):
    coco = read_json(folder / "train.json")
    coco[rows][0] |= change
    write_json(folder / "train.json", coco)
    with pytest.raises(HandnetError, match=message):
        read_dataset(folder)


@pytest.mark.parametrize(
    ("row", "message"),
    [("null", "incomplete"), ("9" * 5000, "not valid JSON")],
    ids=["null", "huge"],
)
def test_a_row_that_is_no_annotation_is_refused(folder, row, message):
    text = (folder / "train.json").read_text()
    (folder / "train.json").write_text(text.replace('"annotations": [', f'"annotations": [{row}, '))
    with pytest.raises(HandnetError, match=message):
        read_dataset(folder)


def test_the_order_of_images_and_annotations_in_the_file_does_not_matter(folder):
    before, coco = read_dataset(folder), read_json(folder / "train.json")
    write_json(folder / "train.json", dict(reversed(coco.items())))
    assert read_dataset(folder) == before


def test_a_table_gives_back_each_sample(folder):
    samples = read_dataset(folder).splits["train"][:7]
    table = SampleTable(samples)
    assert [table[place] for place in range(len(table))] == samples

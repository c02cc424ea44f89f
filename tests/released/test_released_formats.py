"""What a release stored still opens. Each folder here was written by the release that it names."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from released.made_up import made_up_image, made_up_weights
from safetensors.numpy import save_file
from support import REPOSITORY, source_dataset

from handnet import HandDetector
from handnet.config.params import flatten, load_settings, read_yaml
from handnet.data.dataset import to_coco
from handnet.data.mixture import read_phase_data
from handnet.models.model_config import parse_config
from handnet.models.model_folder import model_digest
from handnet.rectangles import angles_of
from handnet.structures import Source


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def test_its_model_finds_the_same_hands_and_is_the_same_version(release):
    stored = json.loads((release / "model.json").read_text())
    save_file(made_up_weights(stored["shapes"]), release / "model.safetensors")
    hands = HandDetector.load(release)(made_up_image(), threshold=0).to_records()
    for found, expected in zip(hands[:3], stored["hands"], strict=True):
        corners = found.pop("corners", []), expected.pop("corners", [])
        np.testing.assert_allclose(*corners, atol=0.01)
        assert found == {key: pytest.approx(value, abs=0.01) for key, value in expected.items()}
    assert model_digest(release) == stored["digest"]


def test_its_settings_keep_their_values_and_have_every_key_that_dvc_asks_for(release):
    written = flatten(read_yaml(release / "params.yaml"))
    read = flatten(load_settings(release / "params.yaml").model_dump(mode="json"))
    assert written.items() <= read.items()
    for file in ("dvc.yaml", "pipelines/dvc.yaml"):
        for stage in read_yaml(REPOSITORY / file)["stages"].values():
            for key in stage.get("params", []):
                assert any(f"{known}.".startswith(f"{key}.") for known in written), key


def test_its_converted_dataset_keeps_every_label(release):
    splits = {s: json.loads((release / f"{s}.json").read_text()) for s in ("train", "val", "test")}
    for image in (image for coco in splits.values() for image in coco["images"]):
        (release / image["file_name"]).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (image["width"], image["height"])).save(release / image["file_name"])
    for split, samples in source_dataset(release).splits.items():
        again = json.loads(json.dumps(to_coco(samples, f"images/{split}/")))
        for image in splits[split]["images"]:
            image.pop("fingerprint", None)  # of the real pixels, which are not kept here
        hands = (hand for sample in samples for hand in sample.hands)
        for label, hand in zip(splits[split]["annotations"], hands, strict=True):
            if "angle" in label:
                assert hand.has_heading and angles_of(np.array(hand.corners)) == label.pop("angle")
        assert again.items() <= splits[split].items()


def test_a_mixture_keeps_its_sources(tmp_path):
    release = shutil.copytree(Path(__file__).parent / "0.6.0", tmp_path / "drawn")
    (release / "sources.json").rename(tmp_path / "sources.json")
    sources = [sample.source for sample in read_phase_data(tmp_path).splits["train"]]
    assert sources == [Source("drawn", weight=2, is_exhaustive=False)] * 2


def test_a_model_labelled_dataset_keeps_its_mark():
    dataset = read_phase_data(Path(__file__).parent / "0.8.0")
    assert dataset.is_model_labelled and dataset.labeller.trained_on == {"generated oxford": None}


@pytest.mark.parametrize(("version", "scores"), [(6, "presence"), (7, "overlap")])
def test_msp_rfcn_had_no_overlap_scores_before_format_7(version, scores):
    path = Path(__file__).parent / "0.8.0/config.json"
    stored = json.loads(path.read_text()) | {"format_version": version}
    assert parse_config(json.dumps(stored).encode(), path).model.scores == scores

import json
import re
import subprocess
import sys
import tomllib
import venv
from functools import partial
from importlib import metadata

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from packaging.requirements import Requirement
from PIL import Image
from support import LOCAL_SE, NANO, REPOSITORY, TUNED, detector_of, tiny_model

from handnet import HandDetector
from handnet.errors import HandnetError
from handnet.inference.onnx.agreement import agreement
from handnet.inference.onnx.export import Export
from handnet.models.hand_model import HandModel
from handnet.rectangles import angle_gaps, angles_of
from handnet.structures import Detections, box_ious

pytestmark = pytest.mark.slow


@pytest.fixture(
    scope="module",
    params=[TUNED, ["model.architecture=msp_rfcn"], NANO + LOCAL_SE],
    ids=["recon", "msp", "nano"],
)
def exported(request, tmp_path_factory):
    attributes = {"class": ("a", "👍", "c"), "side": ("left", "right")}
    orientation = "heading" if request.param in (TUNED, NANO + LOCAL_SE) else "rectangle"
    model, _ = tiny_model(*request.param, attributes=attributes, orientation=orientation)
    folded = model.config.model.model_copy(update={"pretrained": request.param == TUNED})
    model = HandModel(model.config.model_copy(update={"model": folded}))
    for weight in model.parameters():  # an untrained head gives every region the same score
        weight.data += 0.03 * torch.randn_like(weight)
    scores = detector_of(model)(picture((200, 150)), 0).scores
    model.config = model.config.model_copy(update={"threshold": float(scores[2:4].mean())})
    Export(model).write(path := tmp_path_factory.mktemp("export") / "hands.onnx")
    return model, path


def picture(size):
    patches = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    return Image.fromarray(patches).resize(size)


@pytest.mark.parametrize("size", [(200, 150), (45, 77), (1500, 2000), (700, 60), (1, 1)])
def test_it_finds_what_pytorch_finds_at_any_size(exported, size):
    model, path = exported
    ours, theirs = (d(picture(size), 0.001) for d in (HandDetector.load(path), detector_of(model)))
    assert abs(len(ours) - len(theirs)) <= 1 and len(ours) > 0
    twin = box_ious(theirs.boxes[:1], ours.boxes).argmax()
    np.testing.assert_allclose(ours.scores[twin], theirs.scores[0], atol=0.005)
    np.testing.assert_allclose(ours.boxes[twin], theirs.boxes[0], atol=max(size) / 200)
    np.testing.assert_allclose(ours.corners[twin], theirs.corners[0], atol=max(size) / 100)
    assert ours[twin].attributes["class"].value == theirs[0].attributes["class"].value
    assert HandDetector.load(path)(picture(size), 1).to_records() == []


@pytest.mark.parametrize("options", [{"image_size": 160}, {"tiles": True}])
def test_it_looks_at_other_sizes_and_in_tiles_as_pytorch_does(exported, options):
    (model, path), image = exported, picture((200, 150))
    detector = HandDetector.load(path)
    ours, theirs = (d(image, 0.001, **options) for d in (detector, detector_of(model)))
    assert (box_ious(theirs.boxes[:5], ours.boxes).max(axis=1) > 0.95).sum() >= 4
    assert ours.to_records() != detector(image, 0.001).to_records()


def test_the_manuals_lines_need_onnxruntime_and_no_handnet(exported):
    model, path = exported
    picture((200, 150)).save(path.with_name("photo.jpg"), "PNG")
    manual = (REPOSITORY / "docs/export.md").read_text("utf-8")
    code = "import sys; sys.modules.update(torch=None, handnet=None, onnx=None)\n"
    code += re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    ran = subprocess.run([sys.executable, "-c", code], cwd=path.parent, capture_output=True)
    assert (ran.stderr, len(ran.stdout.splitlines())) == (b"", 3)
    assert len(detector_of(model)(picture((200, 150)))) == 3
    assert str(REPOSITORY).encode() not in path.read_bytes()


def test_the_graphs_own_angles_are_those_of_its_corners(exported):
    session = onnxruntime.InferenceSession(exported[1])
    inputs = {"image": np.asarray(picture((200, 150))), "threshold": np.zeros(1, np.float32)}
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, inputs), strict=True))
    if exported[0].config.orientation == "rectangle":
        assert "corners" in outputs and "angle" not in outputs
    else:
        assert angle_gaps(outputs["angle"], angles_of(outputs["corners"])).max() < 0.01
        assert 0 <= outputs["angle"].min() < outputs["angle"].max() < 360


def test_the_commands_take_the_file(exported, handnet, oxford_folder, tmp_path):
    model, path = exported
    model.save(tmp_path / "model")
    for name, given in (("onnx", path), ("torch", "model")):
        assert (
            handnet(
                "evaluate", oxford_folder, given, "--json", name, "--replace", "--report", "report"
            )
            == 0
        )
    ours, theirs = (json.loads((tmp_path / name).read_text()) for name in ("onnx", "torch"))
    assert ours == pytest.approx({key: theirs[key] for key in ours}, abs=0.2)
    assert "exported already" in handnet("export", path, "again.onnx")
    assert "must end in .onnx" in handnet("export", "model", "model/config.json")


@pytest.mark.long
def test_a_transformer_in_windows_is_exported_for_images_of_any_size(tmp_path):
    changes = "model.backbone=test_vit", "model.stages=[0, 1]", "model.window=224", *TUNED
    model, _ = tiny_model(*changes, "pretrain.detection.image_size=320")
    for weight in model.parameters():
        weight.data += 0.03 * torch.randn_like(weight)
    assert Export(model).write(tmp_path / "hands.onnx") > 0.9


def test_the_check_notices_other_weights(exported):
    model, path = exported
    other, _ = tiny_model("seed=1", attributes=model.config.attributes)
    assert (
        agreement(*(partial(d, threshold=0) for d in (detector_of(other), HandDetector.load(path))))
        < 0.2
    )


@pytest.mark.parametrize(
    ("scores", "share"), [([0.9, 1e-9], 1), ([0.9, 0.1], 0.5), ([1e-9, 1e-10], 1), ([1e-9], 0)]
)
def test_the_check_passes_over_trailing_boxes_but_never_the_best(scores, share):
    """Two engines that differ in their last box alone."""

    def engine(shift):
        boxes = np.array([[0, 0, 9, 9], [20 + shift, 20, 29 + shift, 29]], float)[-len(scores) :]
        return lambda _: Detections(boxes, np.array(scores))

    assert agreement(engine(0), engine(5)) == share


@pytest.mark.parametrize(
    ("version", "message"), [("2", "upgrade handnet"), (None, "not written by")]
)
def test_a_newer_or_foreign_file_is_refused(exported, tmp_path, version, message):
    file = onnx.load(exported[1])
    entries = {"handnet.format_version": version, "handnet.config": ""} if version else {}
    onnx.helper.set_model_props(file, entries)
    onnx.save(file, tmp_path / "a.onnx")
    with pytest.raises(HandnetError, match=message):
        HandDetector.load(tmp_path / "a.onnx")
    (tmp_path / "a.onnx").write_bytes(exported[1].read_bytes()[:9999])
    with pytest.raises(HandnetError, match="as ONNX"):
        HandDetector.load(tmp_path / "a.onnx")


def test_a_damaged_file_is_refused_and_a_rewritten_one_is_not(exported, tmp_path):
    content = exported[1].read_bytes()
    largest = max((tensor.raw_data for tensor in onnx.load(exported[1]).graph.initializer), key=len)
    (tmp_path / "zeroed.onnx").write_bytes(content.replace(largest, bytes(len(largest))))
    with pytest.raises(HandnetError, match="damaged"):
        HandDetector.load(tmp_path / "zeroed.onnx")
    rewritten = onnx.load(exported[1])
    rewritten.producer_name = "a quantiser, say"
    onnx.save(rewritten, tmp_path / "rewritten.onnx")
    assert HandDetector.load(tmp_path / "rewritten.onnx").attributes


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_asked_for_cuda_it_never_runs_on_the_cpu(exported, monkeypatch):
    """As with onnxruntime-gpu and no usable driver: CUDA is listed, and does not start."""
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.raises(HandnetError, match="cannot start on cuda"):
        HandDetector.load(exported[1], "cuda")
    assert HandDetector.load(exported[1]).attributes


def test_the_light_install_runs_the_file_with_only_what_it_lists(exported, tmp_path):
    """Its environment has links to those of this one's libraries that it would install."""
    venv.create(tmp_path / "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, REPOSITORY / "lite"], check=True)
    install = ["--python", tmp_path / "venv/bin/python", "install", *offline]
    subprocess.run([*pip, *install, *tmp_path.glob("*.whl")], check=True)
    (lite,) = metadata.distributions(path=[str(packages)])
    waiting = [lite]
    while waiting:
        for needed in map(Requirement, waiting.pop().requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                waiting.append(library := metadata.distribution(needed.name))
                for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                    if not (packages / top).exists():
                        (packages / top).symlink_to(library.locate_file(top))

    def run(*arguments):
        command = [tmp_path / "venv/bin/handnet", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={})

    frames = [picture((200, 150)), picture((200, 150)).rotate(1)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    ran = run("detect", exported[1], "a.png", "--track", "--draw", "drawn", "--threshold", "0.001")
    assert ran.returncode == 0 and ran.stdout.count('"track_id": 1}') == 2, ran.stderr
    assert run("--version").stdout == f"handnet-lite {lite.version}\n"
    for command in (["detect", "folder", "a.png"], ["train", "data", "--out", "model"], ["models"]):
        assert run(*command).stderr.startswith("error: this needs"), command
    full = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(map(Requirement, lite.requires)) <= set(map(Requirement, full["dependencies"]))

"""Exports of fixed size, and in 8 bits."""

import re

import numpy as np
import onnx
import pytest
import torch
from support import LOCAL_SE, NANO, detector_of, tiny_model

from handnet import HandDetector
from handnet.data.synthetic.scenes import Role, draw_scene
from handnet.errors import HandnetError
from handnet.models.hand_model import HandModel
from handnet.structures import box_ious


def nano(*changes):
    model, _ = tiny_model(*NANO, *LOCAL_SE, *changes, orientation="heading")
    folded = model.config.model.model_copy(update={"pretrained": True})
    model = HandModel(model.config.model_copy(update={"model": folded}))
    for weight in model.parameters():  # an untrained head gives every cell the same score
        weight.data += 0.05 * torch.randn_like(weight)
    return model


def scene(size):
    return draw_scene(size, [Role("left")], (30, 40), np.random.default_rng(0))[0]


@pytest.mark.slow
@pytest.mark.parametrize("coarse_size", ["null", 48])
def test_a_fixed_export_has_static_shapes_and_no_nms(handnet, tmp_path, coarse_size):
    model = nano(f"pretrain.detection.coarse_size={coarse_size}")
    model.save(tmp_path / "model")
    assert handnet("export", "model", "a.onnx", "--fixed", "96×72") == 0
    graph = onnx.load(tmp_path / "a.onnx").graph
    varying = {"NonMaxSuppression", "NonZero", "Compress", "If", "Loop", "Shape"}
    assert not varying & {node.op_type for node in graph.node}
    shapes = {
        value.name: [side.dim_value for side in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.output)
    }
    rows = shapes["scores"][0]
    assert shapes == {
        "image": [72, 96, 3],
        "boxes": [rows, 4],
        "scores": [rows],
        "side_scores": [rows, 2],
        "corners": [rows, 4, 2],
    }
    fixed, image = HandDetector.load(tmp_path / "a.onnx"), scene((96, 72))
    ours, theirs = fixed(image, 0), detector_of(model)(image, 0)
    assert box_ious(ours.boxes[:1], theirs.boxes[:1]) > 0.95
    assert ours[0].angle == pytest.approx(theirs[0].angle, abs=2)
    assert (fixed(scene((60, 200)), 0).boxes[:, 2:] <= (60, 200)).all()
    with pytest.raises(HandnetError, match="one size"):
        fixed(image, image_size=128)


@pytest.mark.parametrize("size", ["96", "96x", "16x96", "96x9999", "-96x72", "96x72x3", ""])
def test_a_size_must_be_two_sides_within_the_limits(handnet, size):
    assert "takes a width and a height" in handnet("export", "model", "a.onnx", "--fixed", size)


def test_two_stages_cannot_do_without_nms(handnet, tmp_path):
    tiny_model()[0].save(tmp_path / "model")
    assert "only nano" in handnet("export", "model", "a.onnx", "--fixed", "96x72")
    assert not (tmp_path / "a.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--fixed", "96x72"]], ids=["any", "fixed"])
def test_8_bits_keep_the_scores_and_report_both(handnet, oxford_folder, tmp_path, capsys, options):
    (model := nano()).save(tmp_path / "model")
    assert handnet("export", "model", "a.onnx", "--int8", oxford_folder, *options) == 0
    assert re.search(r"4 test images.*\nfloat32: AP50 \d.*\nint8: AP50 \d", capsys.readouterr().out)
    weights = [w for w in onnx.load(tmp_path / "a.onnx").graph.initializer if len(w.dims) == 4]
    assert sum(w.data_type == onnx.TensorProto.INT8 for w in weights) > len(weights) / 2
    detectors = HandDetector.load(tmp_path / "a.onnx"), detector_of(model)
    ours, theirs = (detector(scene((96, 72)), 0).scores[:3] for detector in detectors)
    np.testing.assert_allclose(ours, theirs, rtol=0.2)
    assert "--replace" in handnet("export", "model", "a.onnx", *options)

"""Shapes other than upright boxes, as labelling tools export them. Images are 80×60."""

import json
import math

import numpy as np
import pytest
from label_writers import boxes_in, coco_document, samples_in, splits_in, write, write_images
from pycocotools import mask

from handnet.errors import HandnetError
from handnet.utils.files import write_text

HAND, BOX = ("hand", 8, 6, 40, 30), [8, 6, 40, 30]
TURNED = [12, 2, 36, 34]  # BOX after a quarter turn about its centre
PIXELS = np.zeros((60, 80), np.uint8, order="F")
PIXELS[6:30, 8:40] = 1


def coco(**annotation):
    document = coco_document({"a.png": [HAND]})
    document["annotations"][0] |= annotation
    return "a.json", json.dumps(document)


def cvat(shape):
    return (
        "all.xml",
        f'<annotations><image name="a.png">{shape}<tag label="day"/></image></annotations>',
    )


def voc(content):
    return "a.xml", f"<annotation><object><name>hand</name>{content}</object></annotation>"


def labelme(kind, *points):
    shapes = [{"label": "hand", "shape_type": kind, "points": points}]
    shapes.append({"label": "hand", "shape_type": "point", "points": [[9, 9]]})
    return "a.json", json.dumps({"shapes": shapes, "imagePath": "..\\old\\a.png"})


def studio(is_min=False, **value):
    sides, image = {"original_width": 80, "original_height": 60}, "/data/upload/3/0a1b2c3d-a.png"
    annotations = [{"was_cancelled": True, "result": []}, {"result": [sides | {"value": value}]}]
    task = {"data": {"image": image}, "annotations": annotations}
    return "all.json", json.dumps([{"image": image, "label": [sides | value]} if is_min else task])


ENDS = "<bndbox><xmin>8</xmin><ymin>6</ymin><xmax>40</xmax><ymax>30</ymax></bndbox>"
ROTATION = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
RADIANS = (
    f"<robndbox><cx>24</cx><cy>18</cy><w>32</w><h>24</h><angle>{math.pi / 2}</angle></robndbox>"
)
SKELETON = '<points points="8,6"/><points points="40,30"/><points outside="1" points="70,50"/>'
RUNS = [8 * 60 + 6, *[24, 36] * 31, 24, 30 + 40 * 60]
EXPORTS = {
    "coco rotation": (coco(attributes={"rotation": 90.0}), TURNED),
    "coco polygon": (coco(bbox=[0, 0, 0, 0], segmentation=[[8, 6, 40, 9, 20, 30]]), BOX),
    "coco keypoints": (coco(bbox=[], keypoints=[8, 6, 2, 0, 0, 0, 40, 30, 1]), BOX),
    "coco runs": (coco(bbox=None, segmentation={"size": [60, 80], "counts": RUNS}), BOX),
    "coco mask": (
        coco(
            bbox=None,
            segmentation={"size": [60, 80], "counts": mask.encode(PIXELS)["counts"].decode()},
        ),
        BOX,
    ),
    "voc rotation": (voc(ENDS + ROTATION), TURNED),
    "roLabelImg": (voc(RADIANS), TURNED),
    "cvat rotation": (
        cvat('<box label="hand" xtl="8" ytl="6" xbr="40" ybr="30" rotation="90"/>'),
        TURNED,
    ),
    "cvat polygon": (cvat('<polygon label="hand" points="8,6;40,9;20,30"/>'), BOX),
    "cvat ellipse": (
        cvat('<ellipse label="hand" cx="24" cy="18" rx="16" ry="12" rotation="90"/>'),
        TURNED,
    ),
    "cvat mask": (
        cvat('<mask label="hand" rle="0" left="8" top="6" width="32" height="24"/>'),
        BOX,
    ),
    "cvat skeleton": (cvat(f'<skeleton label="hand">{SKELETON}</skeleton>'), BOX),
    "labelme polygon": (labelme("polygon", [8, 6], [40, 9], [20, 30], [9, 9]), BOX),
    "labelme circle": (labelme("circle", [24, 18], [30, 26]), [14, 8, 34, 28]),
    "labelme rotation": (labelme("rotation", [8, 18], [24, 6], [40, 18], [24, 30]), BOX),
    # It turns a box about its first corner.
    "studio rotation": (studio(x=50, y=10, width=30, height=160 / 3, rotation=90), BOX),
    "studio polygon": (studio(points=[[10, 10], [50, 20], [30, 50]], polygonlabels=["hand"]), BOX),
    "studio min": (studio(True, x=10, y=10, width=40, height=40, rectanglelabels=["hand"]), BOX),
    "open images": (
        (
            "boxes.csv",
            "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
            "a,xclick,/m/0k65p,1,0.1,0.5,0.1,0.5,0\na,xclick,/m/01g317,1,0,1,0,1,0",
        ),
        BOX,
    ),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_each_shape_gives_the_box_around_it(tmp_path, kind):
    (name, text), expected = EXPORTS[kind]
    write_images(tmp_path, ["a.png"])
    write_text(tmp_path / name, text)
    assert boxes_in(tmp_path) == {"a.png": [expected]}


def test_a_rotation_is_clockwise_and_its_corners_are_kept(tmp_path):
    write_images(tmp_path, ["a.png"])
    name, text = coco(bbox=[30, 20, 20, 10], attributes={"rotation": 30})
    write_text(tmp_path / name, text)
    first, second, *_ = samples_in(tmp_path)["a.png"][1].hands[0].corners
    assert np.subtract(second, first) == pytest.approx([20 * math.cos(math.pi / 6), 10])


def test_wholebody_gives_the_hands_and_not_the_person(tmp_path):
    write_images(tmp_path, ["a.png"])
    hands = {"lefthand_box": [8, 6, 32, 24], "righthand_box": [0] * 4, "righthand_valid": False}
    name, text = coco(bbox=[1, 1, 70, 50], **hands)
    write_text(tmp_path / name, text.replace('"hand"', '"person"'))
    (hand,) = samples_in(tmp_path)["a.png"][1].hands
    assert (list(hand.box), hand.attributes) == (BOX, {"side": "left"})


def with_attribute(kind, name, value):
    if kind == "coco":
        return coco(attributes={"occluded": False, name: value})
    if kind == "voc":
        sides = "<xmin>8</xmin><ymin>6</ymin><xmax>40</xmax><ymax>30</ymax>"
        pair = f"<attribute><name>{name}</name><value>{value}</value></attribute>"
        return voc(f"<bndbox>{sides}</bndbox><attributes>{pair}</attributes>")
    pair = f'<attribute name="{name}">{value}</attribute>'
    return cvat(f'<box label="hand" xtl="8" ytl="6" xbr="40" ybr="30">{pair}</box>')


@pytest.mark.parametrize("kind", ["coco", "voc", "cvat"])
@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Side", " Left ", {"side": "left"}),
        ("side", "\N{FULLWIDTH LATIN CAPITAL LETTER R}.", {"side": "right"}),
        ("owner", "self", {"owner": "self"}),
        ("side", "unknown", {}),
        ("side", "", {}),
        ("side", ["left"], {}),
        ("facing", "left", {}),
    ],
)
def test_only_a_known_side_or_owner_is_a_label(tmp_path, kind, name, value, expected):
    file, text = with_attribute(kind, name, value)
    write_images(tmp_path, ["a.png"])
    write_text(tmp_path / file, text)
    ((_, sample),) = samples_in(tmp_path).values()
    assert [hand.attributes for hand in sample.hands] == [expected]


def test_a_class_outranks_an_attribute_and_attributes_are_counted(tmp_path, handnet, capsys):
    file, text = with_attribute("cvat", "side", "left")
    write_images(root := tmp_path / "source", ["a.png"])
    write_text(root / file, text.replace('"hand"', '"right_hand"'))
    ((_, sample),) = samples_in(root).values()
    assert sample.hands[0].attributes == {"side": "right"}
    handnet("check", root)
    assert "Hands with attributes: side left 1." in capsys.readouterr().out


def test_cvat_tracks_and_subsets(tmp_path):
    write_images(tmp_path, [f"images/Test/frame_00000{n}.PNG" for n in (0, 1)])
    boxes = (f'<box frame="{n}" outside="{n}" xtl="8" ytl="6" xbr="40" ybr="30"/>' for n in (0, 1))
    track = f'<track label="hand" subset="Test">{"".join(boxes)}</track>'
    write_text(tmp_path / "annotations.xml", f"<annotations>{track}</annotations>")
    assert list(boxes_in(tmp_path).values()) == [[BOX], []]
    assert set(splits_in(tmp_path).values()) == {"test"}


@pytest.mark.parametrize(
    ("name", "text", "tool"),
    [
        ("labels.csv", "filename,region_shape_attributes\na.png,{}", "VIA"),
        ("via.json", '{"a.png9": {"regions": [{"shape_attributes": {}}]}}', "VIA"),
        ("metadata.jsonl", '{"file_name": "a.png", "objects": {"bbox": []}}', "Hugging Face"),
        ("all.json", '[{"image": "a.png", "annotations": [{"coordinates": {}}]}]', "Create ML"),
        ("a.png.json", '{"objects": [{"classTitle": "hand"}]}', "Supervisely"),
        ("a.txt", "hand 0 0 0 8 6 40 30 0 0 0 0 0 0 0", "KITTI"),
        ("a.txt", "8 6 40 6 40 30 8 30 hand 0", "DOTA"),
        ("train.tfrecord", "\0", "TFRecord"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, text, tool):
    write_images(tmp_path, ["a.png"])
    write_text(tmp_path / name, text)
    with pytest.raises(HandnetError, match=f"{name} is in a format .* not read: {tool}"):
        boxes_in(tmp_path)


def test_masks_and_other_files_are_counted_and_a_class_named_mask_stays(tmp_path, capsys):
    write(tmp_path, {"rgb/a.jpg": [HAND], "mask/b.png": [HAND]}, "voc")
    write_images(tmp_path, ["mask/a.png"])
    write_text(tmp_path / "clip.mp4", "")
    assert boxes_in(tmp_path) == {"rgb/a.jpg": [BOX], "mask/b.png": [BOX]}
    report = capsys.readouterr().out
    assert "masks: 1, such as mask/a.png" in report and "files: 1, such as clip.mp4" in report


def test_classes_that_differ_only_by_letter_case_are_one(tmp_path):
    names = ["FIST", "fist", "Fist", "Palm"]
    write(tmp_path, {"a.png": [(name, *BOX) for name in names]}, "coco")
    _, sample = samples_in(tmp_path, hands="all")["a.png"]
    assert sample.values_of("class").tolist() == ["fist", "fist", "fist", "Palm"]

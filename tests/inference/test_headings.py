import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import NANO, tiny_model

from handnet.errors import HandnetError
from handnet.inference.hands import Hands
from handnet.inference.video.tracking import Tracker
from handnet.rectangles import angle_gaps, axes_of, relative_to


def hand_at(degrees, has_headings=True):
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    corners = np.array([(-15, 30), (15, 30), (15, -30), (-15, -30)]) @ [[cos, sin], [-sin, cos]]
    boxes = np.array([[70.0, 70, 130, 130]])
    return Hands(boxes, np.array([0.9]), {}, relative_to(boxes, corners[None] + 100), has_headings)


@pytest.mark.parametrize("degrees", [0, 90, 135, 250])
def test_an_upright_crop_has_its_fingers_up_and_is_not_mirrored(degrees):
    image = Image.new("RGB", (200, 200))
    ImageDraw.Draw(image).circle((92, 78), 4, "white")  # a fingertip, on the left
    hands = hand_at(degrees)
    assert hands[0].angle == pytest.approx(degrees)
    (crop,) = hands.crop(image.rotate(-degrees), 0.5, upright=True)
    assert crop.size == (60, 120)
    spot = np.argwhere(np.asarray(crop)[..., 0] > 128).mean(axis=0)
    assert spot == pytest.approx((38, 22), abs=1)


def test_without_headings_a_crop_cannot_be_turned(handnet, tmp_path):
    with pytest.raises(HandnetError, match="not learnt headings"):
        hand_at(0, has_headings=False).crop(Image.new("RGB", (200, 200)), upright=True)
    Image.new("RGB", (80, 60)).save(tmp_path / "a.png")
    for orientation in ("heading", "rectangle"):
        tiny_model(*NANO, orientation=orientation)[0].save(tmp_path / orientation)
    options = "a.png", "--upright", "--crops", "crops", "--threshold", 0
    assert "learnt headings" in handnet("detect", "rectangle", *options)
    assert handnet("detect", "heading", *options) == 0
    assert list(tmp_path.glob("crops/**/1.jpg"))


def test_a_drawing_has_an_arrowhead_beyond_the_fingers():
    drawn = np.asarray(hand_at(90).draw(Image.new("RGB", (200, 200))))
    assert drawn[100, 135].any() and not drawn[100, 65].any()


def tracked(angles, has_headings=True):
    tracker = Tracker(0.5, {})
    return [tracker(hand_at(a, has_headings), n / 30, (200, 200)) for n, a in enumerate(angles)]


def test_a_track_steadies_its_heading_across_north():
    angles = np.array([hands[0].angle for hands in tracked([356, 4] * 10)])
    assert angle_gaps(angles[10:], 0).max() < 2.5


def test_a_track_passes_over_one_reversed_frame_but_follows_two():
    angles = [hands[0].angle for hands in tracked([10, 10, 190, 10, 190, 190])]
    assert angles == pytest.approx([10, 10, 10, 10, 10, 190])


def test_a_track_follows_a_quick_turn_and_keeps_its_rectangle():
    last = tracked(range(0, 200, 20))[-1]
    assert angle_gaps(last[0].angle, 180) < 20
    assert np.dot(*axes_of(last.corners[0])) == pytest.approx(0, abs=1e-6)


def test_a_rectangle_with_no_heading_may_begin_at_any_corner():
    last = tracked([10, 190, 10, 190, 190], has_headings=False)[-1]
    np.testing.assert_allclose(last.corners, hand_at(10).corners)

import numpy as np
from PIL import Image

from handnet.structures import Sample
from handnet.visualization.captions import place_captions
from handnet.visualization.contact_sheet import DETECTED, Frame, draw_view

CANVAS = (200, 100)


def test_captions_of_neighbouring_hands_go_above_and_then_below():
    boxes = np.array([[10, 40, 30, 60], [35, 42, 55, 62], [120, 40, 140, 60]])
    assert place_captions(boxes, [50, 50, 50], 10, CANVAS).tolist() == [
        [10, 30, 60, 40],
        [35, 62, 85, 72],
        [120, 30, 170, 40],
    ]


def test_captions_in_a_crowd_stay_whole_on_the_canvas():
    random = np.random.default_rng(0)
    corners, widths = random.uniform(-20, 190, (60, 2)), random.uniform(10, 90, 60)
    places = place_captions(np.hstack([corners, corners + 30]), widths, 10, CANVAS)
    assert places.min() >= 0 and (places[:, 2:].round(6) <= CANVAS).all()
    np.testing.assert_allclose(places[:, 2] - places[:, 0], widths)


def test_a_hand_outside_the_view_leaves_no_caption_in_it(tmp_path):
    Image.new("RGB", CANVAS).save(path := tmp_path / "black.png")
    sample, frame = (
        Sample(path, "black", *CANVAS, ()),
        Frame(np.array([5, 5, 30, 20]), DETECTED, "0.9"),
    )
    assert draw_view(sample, [frame], 4, np.array([0, 40, 60, 100])).getbbox() is None
    assert draw_view(sample, [frame], 4, np.array([0, 0, 60, 60])).getbbox()

from dataclasses import replace

import numpy as np
import pytest
from footage import DiscFinder, frame
from support import found

from handnet import HandDetector
from handnet.labelling.ensemble import Ensemble, decide, fuse, not_among
from handnet.structures import Hand, Labels


def test_views_agree_on_a_mean_box_and_a_lone_one_loses_its_score():
    views = [found((10, 10, 50, 50, 0.8), (70, 70, 90, 90, 0.8)), found((14, 10, 54, 50, 0.8))]
    fused = fuse(views)
    np.testing.assert_allclose(fused.boxes, [(12, 10, 52, 50), (70, 70, 90, 90)])
    np.testing.assert_allclose(fused.scores, [0.8, 0.4])


def test_adjacent_frames_vote_on_the_score_and_not_on_the_box():
    fused = fuse([found((10, 10, 50, 50, 0.3))], [found((24, 10, 64, 50, 0.9)), found()])
    np.testing.assert_allclose([*fused.boxes[0], *fused.scores], [10, 10, 50, 50, 0.4])


def test_doubtful_boxes_are_ignored_and_only_sure_attributes_are_kept():
    hands = found((0, 0, 9, 9, 0.9), (20, 0, 29, 9, 0.35), (40, 0, 49, 9, 0.1))
    sides = {"side": Labels(np.array(["left"] * 3), np.array([0.99, 0.6, 1]))}
    labelled = decide(fuse([replace(hands, attributes=sides)]), 0.5)
    assert labelled.hands == (
        Hand((0, 0, 9, 9), attributes={"side": "left"}),
        Hand((20, 0, 29, 9), ignored=True),
    )
    assert labelled.doubt > decide(found((0, 0, 9, 9, 0.9)), 0.5).doubt == 0


def test_nothing_found_is_no_label():
    assert decide(fuse([found(), found()], [found()]), 0.5) == ((), 0)


@pytest.mark.parametrize(("time", "views"), [(0, 4), (0.3, 2), (1, 3), (0, 1)])
def test_each_view_costs_a_pass_and_mirrored_ones_are_mirrored_back(time, views):
    image, box = frame(0, time)
    (((hand,), _),) = Ensemble(HandDetector(engine := DiscFinder()), views).label([image])
    assert engine.passes == views
    assert hand.box == pytest.approx(box, abs=1) and not hand.ignored


def test_a_part_of_a_labelled_hand_is_no_new_hand():
    finger, other = Hand((10, 10, 20, 20)), Hand((45, 45, 90, 90))
    assert not_among([finger, other], np.array([[0, 0, 50, 50]])) == (other,)
    assert not_among([finger], np.empty((0, 4))) == (finger,)

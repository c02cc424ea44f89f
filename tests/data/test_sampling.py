from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support import sample_with

from handnet.data.mixture import in_one_box_style, with_replay
from handnet.data.sample_table import SampleTable
from handnet.data.sampling import Sampler
from handnet.structures import Hand, Source


def samples_of(source, count):
    return [replace(sample_with((0, 0, 9, 9), name=f"{n}"), source=source) for n in range(count)]


def parts_of(samples, count=1200):
    drawn = Counter(
        samples[n].source.name for n in Sampler(SampleTable(samples), 0).indices(0, count)
    )
    return {name: drawn[name] / count for name in drawn}


def test_weights_and_not_sizes_decide_each_sources_part_even_of_a_batch():
    samples = samples_of(Source("small", 3), 5) + samples_of(Source("large", 1), 400)
    for count, error in ((1200, 0.005), (16, 0.07)):
        assert parts_of(samples, count) == pytest.approx({"small": 0.75, "large": 0.25}, abs=error)


def test_epochs_are_slices_of_one_sequence_that_uses_each_image_equally():
    sampler = Sampler(
        SampleTable(samples_of(Source("a", 2), 7) + samples_of(Source("b"), 4)), seed=3
    )
    whole = sampler.indices(0, 90)
    assert (
        np.hstack([sampler.indices(n, n + 9) for n in range(0, 90, 9)]).tolist() == whole.tolist()
    )
    assert max(np.ptp(uses) for uses in np.split(np.bincount(whole), [7])) <= 1


def test_a_partly_labelled_picture_is_never_put_beside_another():
    samples = samples_of(Source("some", 9, is_exhaustive=False), 3) + samples_of(Source("all"), 3)
    sampler, random = Sampler(SampleTable(samples), 0), np.random.default_rng(0)
    assert {sampler.draw(random).source.name for _ in range(40)} == {"all"}


def test_replay_takes_its_fraction_and_keeps_the_earlier_proportions():
    earlier = samples_of(Source("a", 3), 9) + samples_of(Source("b", 1), 9)
    samples = with_replay(samples_of(Source("a", 5), 2), earlier, 0.4)
    expected = {"a": 0.6, "earlier a": 0.3, "earlier b": 0.1}
    assert parts_of(samples) == pytest.approx(expected, abs=0.005)


def test_rotated_rectangles_are_tightened_only_beside_upright_boxes():
    rotated, (other,) = samples_of(Source("rotated"), 1), samples_of(Source("other"), 1)
    for hands, tighten in (((Hand((0, 0, 9, 9)),), True), ((), False), (other.hands, False)):
        styled = in_one_box_style([*rotated, replace(other, hands=hands)])
        assert [sample.source.tighten for sample in styled] == [tighten, False]

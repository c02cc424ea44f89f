import random
from dataclasses import replace

import pytest
from support import sample_with

from handnet.config.settings import SplitSettings
from handnet.data.ingest.verify import VerifiedImage
from handnet.data.splits.complete import complete_splits


def frames(video, count):
    return [sample_with(name=f"{video}/frame_{n}.jpg", video=video) for n in range(count)]


def split(train, val=(), **settings):
    given = {"train": train, "val": val, "test": frames("test", 3)}
    verified = [VerifiedImage(s, part, None, (), 0) for part in given for s in given[part]]
    return complete_splits(verified, SplitSettings(**settings), is_own=False)[0]


def test_few_videos_give_up_the_end_of_each():
    val = split(frames("a", 20) + frames("b", 11))["val"]
    assert [s.name for s in val] == ["a/frame_18.jpg", "a/frame_19.jpg", "b/frame_10.jpg"]


def test_many_videos_give_up_whole_ones():
    splits = split([frame for video in range(20) for frame in frames(str(video), 4)])
    held, kept = ({sample.video for sample in splits[part]} for part in ("val", "train"))
    assert len(held) == 2 and not held & kept


def test_an_official_validation_part_is_kept_unless_asked():
    train, val = ([sample_with(name=f"x_{n}.jpg") for n in range(size)] for size in (20, 10))
    val = [replace(sample, path="val" / sample.path) for sample in val]
    assert split(train, val)["val"] == val
    merged = split(train, val, train_on_val=True)
    assert len({sample.name for sample in merged["train"] + merged["val"]}) == 30
    assert len(merged["val"]) == 3


@pytest.mark.parametrize("seed", range(30))
def test_no_frame_is_dropped_or_repeated_and_test_is_untouched(seed):
    draw = random.Random(seed)
    train = [f for v in range(draw.randint(2, 8)) for f in frames(str(v), draw.randint(1, 6))]
    splits = split(train, holdout=draw.uniform(0.01, 0.5))
    assert splits["train"] and splits["val"] and splits["test"] == frames("test", 3)
    assert sorted(s.name for s in splits["train"] + splits["val"]) == sorted(s.name for s in train)

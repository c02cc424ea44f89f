import json
import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support import tiny_model

from handnet import HandDetector
from handnet.inference.video.inputs import Input
from handnet.inference.video.reading import Video
from handnet.utils.files import digest_path


@pytest.fixture
def detect(handnet, tmp_path):
    tiny_model()[0].save(tmp_path / "model")
    return lambda *arguments: handnet("detect", "model", *arguments, "--threshold", "0.001")


def write_image(name, size=(80, 60)):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.effect_noise(size, 60).save(name)


def write_video(name, milliseconds, size=(96, 64), rotation=0, codec="h264"):
    """Its top left quarter is white."""
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    picture[: size[1] // 2, : size[0] // 2] = 255
    with av.open(str(Path(name).absolute()), "w") as file:
        stream = file.add_stream(codec, 25, width=size[0], height=size[1])
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for time in milliseconds:
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def read_json(name):
    return json.loads(Path(name).read_text())


def test_folders_keep_equal_names_apart_and_a_broken_file_stops_nothing(detect, capsys):
    good = ["a/1.jpg", "b/1.jpg", "b/deep/é 2.PNG"]
    for name in good:
        write_image(name)
    for name in ("a/0.jpg", "a/0.mp4", "a/notes.txt", "a/._1.jpg"):
        Path(name).write_text("no picture")
    Path("empty").mkdir()
    inputs = ("a", "b", "a/1.jpg", "gone.png", "empty")
    assert detect(*inputs, "--json", "out/found.json", "--draw", "out") == 1
    output, errors = capsys.readouterr()
    names = ("1, such as a/notes.txt", "a/0.jpg", "a/0.mp4", "gone.png", "empty")
    blamed = zip(names, errors.splitlines()[:-1], strict=True)
    assert not output and all(name in line for name, line in blamed)
    detector = HandDetector.load("model")
    assert read_json("out/found.json") == [
        {"file_name": name} | record
        for name in good
        for record in detector(name, 0.001).to_records()
    ]
    assert [Image.open(f"out/{name}").size for name in good] == [(80, 60)] * 3


def test_its_file_scores_as_the_model_does(detect, handnet, oxford_folder):
    assert handnet("convert", oxford_folder, "data") == 0
    assert detect("data/images/test", "--json", "found.json") == 0
    for scored in ("found.json", "model"):
        assert handnet("evaluate", "data", scored, "--json", f"{scored}.scores") == 0
    assert read_json("found.json.scores").items() <= read_json("model.scores").items()


@pytest.mark.parametrize(
    "options",
    [
        ("--draw", "photos"),
        ("--draw", "link"),
        ("--draw", "twins"),
        ("--draw", "photos/old"),
        ("--json", "forgotten.jpg"),
        ("--json", "model/config.json"),
    ],
)
def test_it_never_overwrites_an_input(detect, options):
    for name in ("photos/1.jpg", "photos/old/1.jpg", "forgotten.jpg"):
        write_image(name)
    Path("link").symlink_to("photos")
    Path("twins").mkdir()
    os.link("photos/1.jpg", "twins/1.jpg")
    before = digest_path(Path())
    assert "input" in detect("photos", *options)
    assert digest_path(Path()) == before


@pytest.mark.parametrize(("rotation", "white"), [(0, 0), (-90, 1), (90, 2), (180, 3)])
def test_a_video_keeps_its_rotation_and_uneven_timing(detect, capsys, rotation, white):
    times = [0, 40, 50, 400, 440]
    write_video("rtp:clip.mov", times, rotation=rotation)
    assert detect("rtp:clip.mov", "--draw", "out") == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["frame"], round(1000 * line["time"])) for line in lines] == list(enumerate(times))
    with av.open(str(Path("out/rtp:clip.mov").absolute())) as copy:
        frames = list(copy.decode(video=0))
    assert [(round(1000 * frame.time), frame.rotation) for frame in frames] == [
        (t, 0) for t in times
    ]
    size = (64, 96) if rotation % 180 else (96, 64)
    reach = np.max([np.reshape(hand["bbox"], (2, 2)).sum(0) for hand in lines[0]["hands"]], axis=0)
    assert frames[0].to_image().size == size and reach == pytest.approx(size, rel=0.2)
    (upright, *_) = (frame.upright() for frame in Video(Input(Path("rtp:clip.mov"))).frames())
    assert np.argmax(upright.convert("L").resize((2, 2))) == white


def test_other_containers_odd_sizes_and_late_clocks_become_plain_mp4(detect):
    write_video("clip.webm", [90_000, 90_040], size=(97, 63), codec="libvpx-vp9")
    assert detect("clip.webm", "--draw", "out", "--json", "found.json") == 0
    assert {(r["frame"], r["time"]) for r in read_json("found.json")} == {(0, 0), (1, 0.04)}
    with av.open("out/clip.webm.mp4") as copy:
        frames = [(frame.time, frame.width, frame.height) for frame in copy.decode(video=0)]
    assert frames == [(0, 98, 64), (0.04, 98, 64)]


def test_a_video_that_is_cut_off_is_reported_and_its_frames_are_kept(detect, capsys):
    write_video("clip.mkv", range(0, 20_000, 1000), codec="libvpx-vp9")
    Path("clip.mkv").write_bytes(Path("clip.mkv").read_bytes()[:-400])
    assert detect("clip.mkv", "--json", "found.json") == 1
    assert "clip.mkv is cut off after" in capsys.readouterr().err
    assert 0 < read_json("found.json")[-1]["frame"] < 19


def test_tracking_is_the_same_in_the_shell_from_a_file_and_from_its_frames(detect):
    write_video("a.mp4", range(0, 400, 40))
    assert detect("a.mp4", "--track", "--json", "a.json", "--draw", "drawn") == 0
    detector = HandDetector.load("model")
    tracked = list(detector.track("a.mp4", 0.001, images=True))
    assert read_json("a.json") == [
        {"file_name": "a.mp4", "frame": hands.frame, "time": hands.time} | record
        for hands in tracked
        for record in hands.to_records()
    ]
    assert set(tracked[0].track_ids) == set(tracked[-1].track_ids) != set()
    arrays = (np.asarray(hands.image)[..., ::-1] for hands in tracked)
    again = detector.track(arrays, 0.001, rate=25, bgr=True)
    assert [hands.to_records() for hands in again] == [hands.to_records() for hands in tracked]
    first = next(detector.stream("a.mp4", 0.001))
    assert (
        first.image is None and first.to_records() == detector(tracked[0].image, 0.001).to_records()
    )


def test_a_part_of_a_video_and_its_crops(detect):
    write_video("a.mp4", range(0, 800, 40))
    options = "--every", 3, "--start", 0.2, "--end", 0.56, "--crops", "crops", "--draw", "drawn"
    for _ in range(2):  # its own files are in nobody's way
        assert detect("a.mp4", *options, "--json", "a.json") == 0
    records = read_json("a.json")
    assert sorted({record["frame"] for record in records}) == [5, 8, 11]
    assert len(list(Path("crops/a.mp4.hands").glob("0000??-*.jpg"))) == len(records)
    times = [float(frame.time) for frame in Video(Input(Path("drawn/a.mp4"))).frames()]
    assert times == pytest.approx([0, 0.12, 0.24])
    streamed = HandDetector.load("model").stream("a.mp4", every=3, start=0.2, end=0.56)
    assert [hands.frame for hands in streamed] == [5, 8, 11]
    Path("crops/a.mp4.hands/000005-1.jpg").write_text("mine")
    assert detect("a.mp4", *options) == 1
    assert Path("crops/a.mp4.hands/000005-1.jpg").read_text() == "mine"


@pytest.mark.parametrize("options", [("--every", 0), ("--start", -1), ("--start", 2, "--end", 1)])
def test_a_selection_of_no_frames_is_refused(detect, options):
    assert options[0].strip("-") in detect("a.mp4", *options)

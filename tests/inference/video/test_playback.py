"""Videos and animations are read as a player shows them."""

import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from footage import SIZE, frame
from PIL import Image, ImageOps
from support import tiny_model

from handnet.inference.video.inputs import Input
from handnet.inference.video.reading import Video

PICTURE = frame(0)[0]


def write_video(path, frames, prepare=lambda stream: None, damaged=(), **options):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("h264", 25, {"crf": "5", "g": "5", "bf": "0"})
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        for name, value in options.items():
            setattr(stream.codec_context, name, value)
        prepare(stream)
        packets = [packet for each in (*frames, None) for packet in stream.encode(each)]
        for number, packet in enumerate(packets):
            if number in damaged:
                packet.update(bytes(packet)[:4] + b"\xff" * (packet.size - 4))
            file.mux(packet)


def error_of(path, expected):
    (shown,) = (each.upright() for each in Video(Input(path)).frames())
    assert shown.size == expected.size
    return abs(np.asarray(shown).astype(int) - expected).mean()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_mirrored_video(tmp_path, degrees):
    def mirror(stream):
        stream.set_display_rotation(degrees, hflip=True)

    write_video(tmp_path / "a.mov", [av.VideoFrame.from_image(PICTURE)], mirror)
    assert error_of(tmp_path / "a.mov", ImageOps.mirror(PICTURE.rotate(degrees, expand=True))) < 5


def test_pixels_that_are_not_square(tmp_path):
    squeezed = av.VideoFrame.from_image(PICTURE.resize((SIZE[0] // 2, SIZE[1])))
    write_video(tmp_path / "a.mp4", [squeezed], sample_aspect_ratio=Fraction(2))
    assert error_of(tmp_path / "a.mp4", PICTURE) < 5


def test_hdr_is_brought_to_sdr(tmp_path):
    """PQ in BT.2020, with white at 203 nit."""
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    light = ((np.asarray(PICTURE) / 255) ** 2.4 @ np.transpose(to_2020) * 0.0203) ** 0.1593
    signal = ((0.8359 + 18.8516 * light) / (1 + 18.6875 * light)) ** 78.8438
    stored = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le")
    stored = stored.reformat(format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG")
    tags = {"color_trc": 16, "color_primaries": 9, "colorspace": 9}
    write_video(tmp_path / "a.mp4", [stored], pix_fmt="yuv420p10le", **tags)
    assert error_of(tmp_path / "a.mp4", PICTURE) < 8


@pytest.fixture
def lines(handnet, capsys):
    tiny_model()[0].save(Path("model"))

    def lines(*arguments):
        assert handnet("detect", "model", *arguments, "--draw", "out") == 0
        output, lines.errors = capsys.readouterr()
        return [json.loads(line) for line in output.splitlines()]

    return lines


def test_a_damaged_packet_costs_only_its_own_frames(lines):
    frames = [av.VideoFrame.from_image(frame(0, n / 20)[0]) for n in range(20)]
    write_video("a.mp4", frames, damaged=[4])
    last = lines("a.mp4")[-1]
    assert (last["frame"], last["time"]) == (19, 0.76)
    assert "damaged packets in a.mp4: 1" in lines.errors


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_every_frame_of_an_animation(lines, name):
    first, *others = (frame(0, n / 3)[0] for n in range(3))
    first.save(name, save_all=True, append_images=others, duration=[100, 300, 100])
    assert [(line["frame"], line["time"]) for line in lines(name)] == [(0, 0), (1, 0.1), (2, 0.4)]
    with av.open(f"out/{name}.mp4") as copy:
        assert [each.time for each in copy.decode(video=0)] == [0, 0.1, 0.4]


def test_a_stereo_photo_in_a_folder_is_one_picture(lines):
    Path("in").mkdir()
    PICTURE.save("in/a.mpo", save_all=True, append_images=[frame(1)[0]])
    assert [line["file_name"] for line in lines("in")] == ["in/a.mpo"]
    assert Image.open("out/a.mpo.jpg").size == SIZE


def test_a_title_that_is_not_utf8(tmp_path):
    def title(stream):
        stream.metadata["title"] = "cafe"

    write_video(path := tmp_path / "a.mkv", [av.VideoFrame.from_image(PICTURE)], title)
    content = path.read_bytes()
    assert b"cafe" in content
    path.write_bytes(content.replace(b"cafe", "café".encode("latin-1")))
    assert error_of(path, PICTURE) < 5

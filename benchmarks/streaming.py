"""Peak memory of `handnet detect` on a short and a long video, and on few and many images."""

import argparse
import itertools
import tempfile
from fractions import Fraction
from pathlib import Path

import av

from benchmarks.measuring import run_handnet

RATE = 30


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.streaming", description=__doc__)
    parser.add_argument("model")
    parser.add_argument("clip", help="a short video, whose frames are repeated")
    given = parser.parse_args()
    with av.open(given.clip) as clip:
        size = {"width": 320, "height": 240, "format": "yuv420p"}
        frames = [frame.reformat(**size) for frame in clip.decode(video=0)]  # type: ignore[arg-type]
    for count, write in ((RATE * 30, video), (RATE * 600, video), (500, images), (10_000, images)):
        with tempfile.TemporaryDirectory() as scratch:
            source = write(Path(scratch), frames, count)
            outputs = "--json", f"{scratch}/found.json", "--draw", f"{scratch}/drawn"
            seconds, megabytes = run_handnet("detect", given.model, str(source), *outputs)
        print(f"{write.__name__}, {count:,}: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)


def video(folder: Path, frames: list[av.VideoFrame], count: int) -> Path:
    with av.open(str(folder / "long.mp4"), "w") as file:
        stream = file.add_stream("h264", RATE, {"preset": "ultrafast"}, width=320, height=240)
        for number, frame in zip(range(count), itertools.cycle(frames)):
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return folder / "long.mp4"


def images(folder: Path, frames: list[av.VideoFrame], count: int) -> Path:
    (folder / "images").mkdir()
    for number, frame in zip(range(count), itertools.cycle(frames)):
        frame.to_image().save(folder / f"images/{number}.jpg")
    return folder / "images"


if __name__ == "__main__":
    main()

"""Tracking: identities and steadiness on clips, IDF1 on generated video, and the tracker's time."""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.identities import KINDS, RATE, SIZE, idf1, paths
from handnet import HandDetector
from handnet.data.augment.masks import estimate_mask
from handnet.data.dataset import read_dataset
from handnet.images import load_image
from handnet.inference.hands import Hands
from handnet.inference.video.tracking import Tracker
from handnet.structures import Sample

SEQUENCES = 3  # of each kind


def changes(frames: list[Hands]) -> int:
    return int(np.count_nonzero(np.diff([*map(len, frames)])))


def report_clip(detector: HandDetector, clip: Path) -> None:
    found, size = list(detector.stream(clip, 0)), next(detector.stream(clip, images=True)).image
    assert size
    tracker, started = Tracker(detector.threshold, detector.attributes), time.process_time()
    tracked = [tracker(hands, hands.time or 0, size.size) for hands in found]
    milliseconds = 1000 * (time.process_time() - started) / len(found)
    print(
        f"{clip.name}: {len(found)} frames, "
        f"{len({hand.track_id for hands in tracked for hand in hands})} identities, "
        f"the number of hands changes {changes(tracked)} times with tracking and "
        f"{changes([hands.above(detector.threshold) for hands in found])} without, "
        f"{milliseconds:.2f} ms a frame"
    )


def cut_out(sample: Sample) -> Image.Image | None:
    """Its first hand's box, transparent around the hand."""
    image, box = np.asarray(load_image(sample.path)), sample.boxes[0]
    mask, opacity = estimate_mask(image, box), np.zeros(image.shape[:2], np.uint8)
    opacity[mask.window] = 255 * mask.up_to(1.2, fade=0.1)
    return Image.fromarray(np.dstack([image, opacity])).crop(tuple(box)) if mask.is_clear else None


def report_generated(detector: HandDetector, data: Path) -> None:
    samples, random = read_dataset(data, ("test",)).splits["test"], np.random.default_rng(0)
    cut = [hand for sample in samples if sample.hands and (hand := cut_out(sample))]
    for kind in KINDS:
        scores = []
        for _ in range(SEQUENCES):
            (boxes, is_seen), frames = paths(kind, random), []
            hands = [cut[place] for place in random.choice(len(cut), 2, replace=False)]
            room = Image.fromarray(random.integers(0, 160, (3, 4, 3), np.uint8)).resize(SIZE)
            for own, seen in zip(boxes.round().astype(int), is_seen, strict=True):
                frames.append(frame := room.copy())
                for n in np.flatnonzero(seen):
                    sprite = hands[n].resize(tuple(own[n, 2:] - own[n, :2]))
                    frame.paste(sprite, tuple(own[n, :2]), sprite)
            scores.append(
                idf1(boxes.clip(0, SIZE * 2), is_seen, list(detector.track(frames, rate=RATE)))
            )
        print(f"generated {kind}: IDF1 {np.mean(scores):.1f}", flush=True)


def report_ti1k(detector: HandDetector, folder: Path) -> None:
    """Each clip shows one hand. A row is a frame's name, then a loose box in fractions of it."""
    scores, identities = [], []
    for clip in sorted(folder.glob("evaluation/*/*.mp4")):
        labels = clip.with_name(f"{clip.parent.name}_{clip.stem}.txt")
        fractions, tracked = (
            np.loadtxt(labels, usecols=range(1, 5)),
            [*detector.track(clip, images=True)],
        )
        assert tracked[0].image
        boxes = fractions[:, None] * (tracked[0].image.size * 2)
        scores.append(idf1(boxes, np.ones(boxes.shape[:2], bool), tracked, min_iou=0.3))
        identities.append(len({hand.track_id for hands in tracked for hand in hands}))
    print(f"TI1K: IDF1 {np.mean(scores):.1f} at an IoU of 0.3, identities {identities}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tracking", description=__doc__)
    parser.add_argument("model")
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--hands", type=Path, help="a converted dataset, to cut test hands from")
    parser.add_argument("--ti1k", type=Path, help="TI1K, for its labelled clips")
    given = parser.parse_args()
    detector = HandDetector.load(given.model)
    for clip in given.clips:
        report_clip(detector, clip)
    if given.ti1k:
        report_ti1k(detector, given.ti1k)
    if given.hands:
        report_generated(detector, given.hands)


if __name__ == "__main__":
    main()

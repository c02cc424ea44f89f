"""AP50 on a test split as it is, and with its hands made smaller or larger in the picture."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from handnet import HandDetector
from handnet.data.augment.warp import MIN_VISIBLE
from handnet.data.mixture import read_phase_data
from handnet.evaluation.pr_curve import Case, PRCurve
from handnet.images import load_image
from handnet.structures import Hand, Sample, box_areas
from handnet.visualization.contact_sheet import spread

CANVAS = (3840, 2160)
GREY = (114, 114, 114)

Scene = tuple[Image.Image, Sample]


def placed(sample: Sample, scale: float, size: tuple[int, int], corner: np.ndarray) -> Scene:
    """On a grey canvas of that size."""
    image, canvas = load_image(sample.path), Image.new("RGB", size, GREY)
    resized = image.resize((round(scale * image.width), round(scale * image.height)))
    canvas.paste(resized, tuple(corner := corner.astype(int)))
    whole = scale * sample.boxes + np.tile(corner, 2)
    boxes = whole.clip(0, size * 2)
    is_ignored = sample.is_ignored | (box_areas(boxes) < MIN_VISIBLE * box_areas(whole))
    hands = (Hand(box, ignored=ignored) for box, ignored in zip(boxes, is_ignored, strict=True))
    return canvas, replace(sample, hands=tuple(hands))


def zoomed(sample: Sample, scale: float) -> Scene:
    """About its first hand, or its centre."""
    size = np.array([sample.width, sample.height])
    centre = sample.boxes[0].reshape(2, 2).mean(axis=0) if sample.hands else size / 2
    limits = np.sort([0 * size, (1 - scale) * size], axis=0)
    return placed(
        sample, scale, (sample.width, sample.height), (size / 2 - scale * centre).clip(*limits)
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sizes", description=__doc__)
    parser.add_argument("data", type=Path, help="a converted dataset")
    parser.add_argument("model")
    parser.add_argument("--images", type=int, default=100, help="at most")
    parser.add_argument("--4k", dest="large", action="store_true", help="paste into 4K, and tile")
    given = parser.parse_args()
    samples = spread(read_phase_data(given.data, ("test",)).splits["test"], given.images)
    detector, random = HandDetector.load(given.model), np.random.default_rng(0)

    def in_4k(sample: Sample) -> Scene:
        room = np.subtract(CANVAS, (sample.width, sample.height))
        return placed(sample, 1, CANVAS, random.random(2) * room)

    def report(name: str, change: Callable[[Sample], Scene], tiles: bool = False) -> None:
        cases = (Case.of(s, detector(image, 0, tiles=tiles)) for image, s in map(change, samples))
        print(f"{name}: AP50 {PRCurve.of(cases, len(samples)).average_precision:.1f}", flush=True)

    report(f"{len(samples)} images as they are", lambda sample: zoomed(sample, 1))
    if given.large:
        report("in 4K", in_4k)
        report("in 4K, with tiles", in_4k, tiles=True)
    else:
        report("shrunk to a third", lambda sample: zoomed(sample, 1 / 3))
        report("zoomed in twofold", lambda sample: zoomed(sample, 2))


if __name__ == "__main__":
    main()

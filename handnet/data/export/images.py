"""Image files that every reader shows as handnet does."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from handnet.images import load_image, open_image
from handnet.structures import Box, Sample
from handnet.utils.files import copy_file

SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}
LOSSY = ("JPEG", "MPO", "HEIF", "AVIF", "WEBP")
GREY = 114  # as YOLO trainers pad with


def write_image(sample: Sample, stem: Path, only_jpeg: bool, hide_ignored: bool) -> Path:
    """An exact copy where that will do. Returns the file, whose suffix follows its content."""
    with open_image(sample.path) as stored:
        kind = str(stored.format)
        is_upright = stored.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_plain = stored.mode in ("RGB", "L") and not stored.has_transparency_data
    path = Path(f"{stem}{'.jpg' if only_jpeg or kind in LOSSY else '.png'}")
    must_hide = hide_ignored and sample.is_ignored.any()
    if is_upright and is_plain and SUFFIXES.get(kind) == path.suffix and not must_hide:
        copy_file(sample.path, path)
        return path
    pixels = np.array(load_image(sample.path))  # without metadata, which might turn it again
    if must_hide:
        pixels[_ignored_area(sample)] = GREY
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=95, subsampling=0)
    return path


def _ignored_area(sample: Sample) -> np.ndarray:
    """A labelled hand keeps its pixels where the two overlap."""
    area = np.zeros((sample.height, sample.width), bool)
    for hand in sorted(sample.hands, key=lambda hand: not hand.ignored):
        area[_pixels_of(hand.box)] = hand.ignored
    return area


def _pixels_of(box: Box) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.floor(box[:2]).astype(int), np.ceil(box[2:]).astype(int)
    return np.s_[top:bottom, left:right]

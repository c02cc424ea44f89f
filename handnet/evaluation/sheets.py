"""Contact sheets: detections, the worst mistakes, and reconstructions."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from handnet.images import load_image
from handnet.inference.detector import HandDetector
from handnet.structures import Detections, Sample, box_areas, box_ious

T = TypeVar("T")

TRUTH, FOUND, PAPER = "#00e676", "#ff2d95", "#202124"
LEGEND = "green: labelled, pink: detected"
WIDTH, GAP, HEADER, CAPTION = 1296, 6, 34, 18
CONTEXT = 3  # a close-up's width, in box widths


class Mistake(NamedTuple):
    severity: float
    sample: Sample
    shown: Detections
    box: np.ndarray


def draw_detections(
    samples: list[Sample], detections: list[Detections], threshold: float, title: str, path: Path
) -> None:
    tiles = []
    for sample, found in _spread(list(zip(samples, detections, strict=True)), 16):
        view = np.array([0, 0, sample.width, sample.height])
        tiles.append((_draw_view(sample, found.above(threshold), view, columns=4), sample.name))
    _save(tiles, f"{title}: detections from score {threshold:.2f} ({LEGEND})", 4, path)


def find_mistakes(
    samples: list[Sample], detections: list[Detections], threshold: float
) -> tuple[list[Mistake], list[Mistake]]:
    """Misses, largest first, and false alarms, most confident first, at IoU 0.5."""
    misses, alarms = [], []
    for sample, found in zip(samples, detections, strict=True):
        shown = found.above(threshold)
        ious = box_ious(shown.boxes, sample.boxes)
        is_missed = np.ones(len(sample.hands), dtype=bool)
        for box, score, overlaps in zip(shown.boxes, shown.scores, ious, strict=True):
            if (overlaps * is_missed).max(initial=0) >= 0.5:
                is_missed[(overlaps * is_missed).argmax()] = False
            else:
                alarms.append(Mistake(score, sample, shown, box))
        misses += [Mistake(float(box_areas(b)), sample, shown, b) for b in sample.boxes[is_missed]]
    return sorted(misses, key=lambda m: -m.severity), sorted(alarms, key=lambda m: -m.severity)


def draw_mistakes(mistakes: list[Mistake], title: str, path: Path) -> None:
    tiles = []
    for _, sample, shown, box in mistakes[:24]:
        centre, reach = (box[:2] + box[2:]) / 2, max(16, *(box[2:] - box[:2])) * CONTEXT / 2
        view = np.concatenate([centre - reach, centre + reach]).round()
        tiles.append((_draw_view(sample, shown, view, columns=6), sample.name))
    _save(tiles, f"{title}, {len(tiles)} of {len(mistakes)}, centred ({LEGEND})", 6, path)


def draw_reconstructions(
    samples: list[Sample], detector: HandDetector, title: str, path: Path
) -> None:
    tiles = []
    if detector.can_reconstruct:
        for sample in _spread([sample for sample in samples if sample.hands], 36):
            largest = sample.boxes[[box_areas(sample.boxes).argmax()]]
            real, fake = detector.reconstruct(sample.path, largest)
            pair, width = Image.fromarray(np.hstack([real[0], fake[0]])), _tile_width(6)
            tiles.append((pair.resize((width, width // 2), Image.Resampling.NEAREST), sample.name))
    note = "true patch (left) and reconstruction (right)" if tiles else "this model has no decoder"
    _save(tiles, f"{title}: {note}", 6, path)


def _spread(items: list[T], count: int) -> list[T]:
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def _tile_width(columns: int) -> int:
    return (WIDTH - GAP) // columns - GAP


def _draw_view(sample: Sample, found: Detections, view: np.ndarray, columns: int) -> Image.Image:
    size = view[2:] - view[:2]
    scale = _tile_width(columns) / size.max()
    tile = (
        load_image(sample.path)
        .crop(tuple(view))
        .resize((size * scale).round().astype(int).tolist())
    )
    pen = ImageDraw.Draw(tile)
    origin = np.tile(view[:2], 2)
    for box in (sample.boxes - origin) * scale:
        pen.rectangle(box.tolist(), outline=TRUTH, width=2)
    for box, score in zip((found.boxes - origin) * scale, found.scores, strict=True):
        pen.rectangle(box.tolist(), outline=FOUND, width=2)
        pen.text((box[0], max(0, box[1] - 13)), f"{score:.2f}", stroke_width=1, stroke_fill="black")
    return tile


def _save(tiles: list[tuple[Image.Image, str]], title: str, columns: int, path: Path) -> None:
    rows = [tiles[start : start + columns] for start in range(0, len(tiles), columns)]
    heights = [max(tile.height for tile, _ in row) + CAPTION + GAP for row in rows]
    sheet = Image.new("RGB", (WIDTH, HEADER + sum(heights)), PAPER)
    pen = ImageDraw.Draw(sheet)
    pen.text((GAP, GAP), title, font=ImageFont.load_default(18))
    for number, row in enumerate(rows):
        top = HEADER + sum(heights[:number])
        for column, (tile, caption) in enumerate(row):
            left = GAP + column * (_tile_width(columns) + GAP)
            sheet.paste(tile, (left, top))
            pen.text((left, top + tile.height + 2), caption[-34:], fill="#bdc1c6")
    sheet.save(path)

"""Drawing boxes on small views of images, and laying those out in rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from handnet.images import load_image
from handnet.structures import Sample, box_intersections
from handnet.visualization.captions import place_captions
from handnet.visualization.fonts import legible

Tile = tuple[Image.Image, str]  # and its caption

LABELLED, IGNORED, DETECTED, PAPER = "#00e676", "#9aa0a6", "#ff2d95", "#202124"
WIDTH, GAP, HEADER, CAPTION = 1296, 6, 34, 18
TITLE_SIZE, TEXT_SIZE = 18, 11


class Frame(NamedTuple):
    box: np.ndarray
    colour: str
    text: str = ""


def labelled_frames(sample: Sample, with_text: bool = False) -> list[Frame]:
    return [
        Frame(
            np.array(hand.box),
            IGNORED if hand.ignored else LABELLED,
            " ".join(hand.attributes.values()) * with_text,
        )
        for hand in sample.hands
    ]


def spread[T](items: Sequence[T], count: int) -> list[T]:
    places = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[place] for place in places.astype(int)]


def tile_width(columns: int) -> int:
    return (WIDTH - GAP) // columns - GAP


def draw_view(
    sample: Sample, frames: list[Frame], columns: int, view: np.ndarray | None = None
) -> Image.Image:
    """A part of the image, or all of it."""
    view = np.array([0, 0, sample.width, sample.height]) if view is None else view
    size = view[2:] - view[:2]
    scale = tile_width(columns) / size.max()
    left, top, right, bottom = view.tolist()
    tile = load_image(sample.path).crop((left, top, right, bottom))
    tile = tile.resize((size * scale).round().clip(min=1).astype(int).tolist())
    in_view = (frame for frame in frames if box_intersections(frame.box[None], view[None]).any())
    _draw_frames(tile, [f._replace(box=(f.box - np.tile(view[:2], 2)) * scale) for f in in_view])
    return tile


def _draw_frames(tile: Image.Image, frames: list[Frame]) -> None:
    pen = ImageDraw.Draw(tile)
    for frame in frames:
        pen.rectangle(frame.box.tolist(), outline=frame.colour, width=2)
    boxes = np.array([frame.box for frame in frames if frame.text])
    captions = [legible(frame.text, TEXT_SIZE) for frame in frames if frame.text]
    widths = [font.getlength(text) for text, font in captions]
    places = place_captions(boxes, widths, TEXT_SIZE + 4, tile.size)
    for (text, font), (left, top, *_) in zip(captions, places, strict=True):
        pen.text((left, top), text, font=font, stroke_width=1, stroke_fill="black")


def save_sheet(tiles: list[Tile], title: str, columns: int, path: Path) -> None:
    rows = [tiles[start : start + columns] for start in range(0, len(tiles), columns)]
    heights = [max(tile.height for tile, _ in row) + CAPTION + GAP for row in rows]
    sheet = Image.new("RGB", (WIDTH, HEADER + sum(heights)), PAPER)
    pen = ImageDraw.Draw(sheet)
    title, font = legible(title, TITLE_SIZE)
    pen.text((GAP, GAP), title, font=font)
    for number, row in enumerate(rows):
        top = HEADER + sum(heights[:number])
        for column, (tile, caption) in enumerate(row):
            left = GAP + column * (tile_width(columns) + GAP)
            sheet.paste(tile, (left, top))
            caption, font = legible(caption[-tile_width(columns) // 7 :], TEXT_SIZE)
            pen.text((left, top + tile.height + 2), caption, "#bdc1c6", font)
    sheet.save(path)

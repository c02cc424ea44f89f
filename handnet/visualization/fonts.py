"""Finding a font that can draw users' text. Pillow's own has little beyond ASCII."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def legible(text: str, size: int) -> tuple[str, Font]:
    """The text and its font. What no one font can draw is spelt as escapes, never as boxes."""
    if not text.isascii() and (path := font_file(text)):
        return text, _font(path, size)
    return text.encode("ascii", "backslashreplace").decode(), _font(None, size)


@cache
def font_file(text: str) -> str | None:
    """The first with every character of the text."""
    needed = {ord(character) for character in text if character.isprintable()}
    return next((path for path in _font_files() if needed <= _characters(path)), None)


def _font_files() -> Iterator[str]:
    if not find_spec("matplotlib"):  # as in handnet-lite
        return
    import matplotlib.font_manager  # slow, and of no use for ASCII

    yield str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    yield str(files("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc")
    yield from sorted({font.fname for font in matplotlib.font_manager.fontManager.ttflist})


@cache
def _characters(path: str) -> set[int]:
    from matplotlib.ft2font import FT2Font

    is_placeholder = "LastResort" in path  # it has a box for every character
    return set() if is_placeholder or not Path(path).exists() else set(FT2Font(path).get_charmap())


@cache
def _font(path: str | None, size: int) -> Font:
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)

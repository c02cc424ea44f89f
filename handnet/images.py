"""Reading images."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from handnet.errors import HandnetError

ImageLike = str | Path | bytes | Image.Image | np.ndarray


def load_image(source: ImageLike) -> Image.Image:
    """An 8-bit RGB image, turned upright as a viewer would show it."""
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3:
            raise HandnetError(
                f"an image array must be uint8 RGB of shape (height, width, 3), "
                f"not {source.dtype} of shape {source.shape}"
            )
        return Image.fromarray(source)
    if isinstance(source, Image.Image):
        return _upright_rgb(source)
    with _opened(source) as image:
        return _upright_rgb(image)


def image_size(path: Path) -> tuple[int, int]:
    """Width and height. It decodes the file, so a damaged one fails here and not in training."""
    return load_image(path).size


def _upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow would clip these to white, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


@contextmanager
def _opened(source: str | Path | bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            yield image
    except (OSError, Image.DecompressionBombError) as error:
        name = "the given bytes" if isinstance(source, bytes) else source
        raise HandnetError(f"cannot read {name} as an image: {error}") from error

"""Reading images, for training and detection alike."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from handnet.errors import HandnetError

ImageLike = str | Path | bytes | Image.Image | np.ndarray

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"),
    *(".gif", ".avif", ".ppm", ".pgm", ".heic"),  # the last only to be named as unreadable
)
MAX_PIXELS = 250_000_000  # the largest phone photos have 200 million, which Pillow would refuse

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # it refuses at twice this, from the header alone
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageFacts(NamedTuple):
    size: tuple[int, int]  # upright
    orientation: int  # EXIF's; 1 is upright as stored
    digest: str  # of the pixels, whatever their file's format

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size


def load_image(source: ImageLike, bgr: bool = False) -> Image.Image:
    """A new 8-bit RGB image, as a viewer would show it: upright, and white where transparent.

    `bgr` concerns arrays only.
    """
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.shape[2:] != (3,) or not source.size:
            raise HandnetError(
                f"an image array must be uint8 of shape (height, width, 3), "
                f"not {source.dtype} of shape {source.shape}"
            )
        return Image.fromarray(source[..., ::-1] if bgr else source)
    if isinstance(source, Image.Image):
        return _upright_rgb(source)
    if not isinstance(source, str | Path | bytes):
        kind = type(source).__name__
        raise HandnetError(f"an image is a path, bytes, a Pillow image or an array, not {kind}")
    with _opened(source) as image:
        return _upright_rgb(image)


def load_reduced(path: Path, factor: float) -> tuple[Image.Image, int]:
    """An image averaged down by a whole number near `factor`, and that number.

    A JPEG does all but the last halving as it is decoded, which makes a large photo cheap.
    """
    with _opened(path) as stored:
        width, early = stored.width, max(1, round(factor) // 2)
        drafted = stored.draft(None, (max(1, width // early), max(1, stored.height // early)))
        done = round(width / drafted[1][2]) if drafted else 1
        image = _upright_rgb(stored)
    rest = max(1, round(factor / done))
    return (image.reduce(rest) if rest > 1 else image), done * rest


def examine_image(path: Path) -> ImageFacts:
    """It decodes the file, so a damaged one fails here and not in training."""
    with _opened(path) as stored:
        orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
        image = _upright_rgb(stored)
    digest = f"{image.size} {hashlib.sha256(image.tobytes()).hexdigest()[:32]}"
    return ImageFacts(image.size, int(orientation) if orientation in range(1, 9) else 1, digest)


def _upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to white, not scale them
        image = Image.fromarray((np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


@contextmanager
def _opened(source: str | Path | bytes) -> Iterator[Image.Image]:
    name = "the given bytes" if isinstance(source, bytes) else source
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles one that is rotated.
        file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
        with file, Image.open(file) as image:
            yield image
    except Image.DecompressionBombError:
        raise HandnetError(f"{name} has more pixels than the limit of {MAX_PIXELS:,}") from None
    except Image.UnidentifiedImageError:
        raise HandnetError(f"cannot read {name} as an image: its format is unknown") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's readers raise all three
        raise HandnetError(f"cannot read {name} as an image: {error}") from error

"""Reading images, for training and detection alike."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps

from handnet.errors import HandnetError

type ImageLike = str | Path | bytes | Image.Image | np.ndarray

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif", ".bmp"),
    *(".tif", ".tiff", ".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm", ".pnm", ".tga"),
)
MAX_PIXELS = 250_000_000  # the largest phone photos have 200 million, which Pillow would refuse
THUMBNAIL_SIDE = 32

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # it refuses at twice this, from the header alone
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageShape(NamedTuple):
    size: tuple[int, int]  # upright
    orientation: int  # EXIF's; 1 is upright as stored

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size


class ImageFacts(NamedTuple):
    shape: ImageShape
    digest: str  # of the pixels, whatever their file's format
    thumbnail: bytes  # 32×32 of luma, then 8×8 of each chroma


def load_image(source: ImageLike, bgr: bool = False) -> Image.Image:
    """A new 8-bit RGB image, as a viewer would show it: upright, and white where transparent.

    `bgr` concerns arrays only.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source, bgr)
    if isinstance(source, Image.Image):
        return _upright_rgb(source)
    if not isinstance(source, str | Path | bytes):
        kind = type(source).__name__
        raise HandnetError(f"an image is a path, bytes, a Pillow image or an array, not {kind}")
    with open_image(source) as image:
        return _upright_rgb(image)


def load_reduced(path: Path, factor: float) -> tuple[Image.Image, int]:
    """An image averaged down by a whole number near `factor`, and that number.

    A JPEG does all but the last halving as it is decoded, which makes a large photo cheap.
    """
    with open_image(path) as stored:
        width, early = stored.width, max(1, round(factor) // 2)
        drafted = stored.draft(None, (max(1, width // early), max(1, stored.height // early)))
        done = round(width / drafted[1][2]) if drafted else 1
        image = _upright_rgb(stored)
    rest = max(1, round(factor / done))
    return (image.reduce(rest) if rest > 1 else image), done * rest


def upright_size(path: Path) -> tuple[int, int]:
    """From the header alone."""
    with open_image(path) as stored:
        is_turned = stored.getexif().get(ExifTags.Base.Orientation, 1) in range(5, 9)
        return stored.size[::-1] if is_turned else stored.size


def examine_image(path: Path) -> ImageFacts:
    """It decodes the file, so a damaged one fails here and not in training."""
    with open_image(path) as stored:
        orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
        image = _upright_rgb(stored)
    digest = f"{image.size} {hashlib.sha256(image.tobytes()).hexdigest()[:32]}"
    orientation = int(orientation) if orientation in range(1, 9) else 1
    small = image.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR, reducing_gap=4)
    luma, *chroma = small.convert("YCbCr").split()
    thumbnail = luma.tobytes() + b"".join(plane.reduce(4).tobytes() for plane in chroma)
    return ImageFacts(ImageShape(image.size, orientation), digest, thumbnail)


def _from_array(array: np.ndarray, bgr: bool) -> Image.Image:
    is_image = array.ndim > 1 and array.shape[2:] in ((), (1,), (3,), (4,))
    if array.dtype != np.uint8 or not (is_image and array.size):
        raise HandnetError(
            "an image array must be uint8 of shape (height, width, 3), or with 4 channels, 1 or "
            f"none, not {array.dtype} of shape {array.shape}"
        )
    if array.shape[2:] == (1,):
        array = array[..., 0]
    if bgr and array.ndim == 3:
        array = array[..., [2, 1, 0, 3][: array.shape[2]]]
    image = Image.fromarray(array)
    return image if image.mode == "RGB" else _upright_rgb(image)


def _upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Floats and 32-bit integers do not say which value is white, so their range decides."""
    if values.itemsize == 2:
        return (values >> 8).astype(np.uint8)
    low, high = values.min(), values.max()
    for white in (1, 255, 65535):
        if -high / 4 <= low and high <= white * 1.25:  # resampling overshoots a little
            return (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
    raise HandnetError(
        f"its {values.dtype.name} pixels run from {low:g} to {high:g}, "
        "and not from 0 to 1, 255 or 65535"
    )


@contextmanager
def open_image(source: str | Path | bytes) -> Iterator[Image.Image]:
    source = Path(source) if isinstance(source, str) else source
    name = "the given bytes" if isinstance(source, bytes) else source
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles one that is rotated.
        file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        with file, Image.open(file) as image:
            yield image
    except Image.DecompressionBombError:
        raise HandnetError(f"{name} has more pixels than the limit of {MAX_PIXELS:,}") from None
    except Image.UnidentifiedImageError:
        raise HandnetError(f"cannot read {name} as an image: its format is unknown") from None
    except (HandnetError, OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        # Pillow's readers share no base class.
        raise HandnetError(f"cannot read {name} as an image: {error}") from error

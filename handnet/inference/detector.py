"""The public face of a trained model."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, overload

import numpy as np
from PIL import Image

from handnet.config.types import IMAGE_SIZES
from handnet.errors import HandnetError
from handnet.images import ImageLike, load_image
from handnet.inference.engine import Engine, Found
from handnet.inference.hands import Hands
from handnet.inference.tiles import find_in_tiles
from handnet.structures import Attributes, Detections, Orientation
from handnet.utils.installation import explaining_missing_libraries

if TYPE_CHECKING:
    import torch

REGISTRY_SCHEME = "models:/"
ONNX_SUFFIX = ".onnx"

Images = list[ImageLike] | tuple[ImageLike, ...]


class VideoOptions(TypedDict, total=False):
    every: int
    start: float
    end: float | None
    images: bool
    rate: float
    bgr: bool


class HandDetector:
    """Finds hands: `HandDetector.load("models:/handnet-oxford@champion")("photo.jpg")`."""

    def __init__(self, engine: Engine, image_size: int | None = None, tiles: bool = False) -> None:
        if image_size is not None and image_size not in IMAGE_SIZES:
            raise HandnetError(
                f"the image size is a whole number from {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]}, "
                f"not {image_size!r}"
            )
        self.engine, self.image_size, self.tiles = engine, image_size and int(image_size), tiles

    @classmethod
    @explaining_missing_libraries()
    def load(
        cls,
        model: str | Path,
        device: "str | torch.device | None" = None,
        *,
        image_size: int | None = None,
        tiles: bool = False,
    ) -> Self:
        """Load a model folder, an `.onnx` file or a `models:/` address, onto a GPU if there is one.

        Each imports only the library that it needs. `image_size` and `tiles` hold for every call.
        """
        device = str(device) if device else None
        if str(model).startswith(REGISTRY_SCHEME):
            from handnet.registry.store import Store

            with tempfile.TemporaryDirectory() as scratch:
                folder = Store.open().pull(str(model), Path(scratch))
                return cls.load(folder, device, image_size=image_size, tiles=tiles)
        if (path := Path(model).expanduser()).suffix.lower() == ONNX_SUFFIX:
            from handnet.inference.onnx.engine import OnnxEngine

            return cls(OnnxEngine(path, device), image_size, tiles)
        from handnet.inference.torch_engine import TorchEngine

        return cls(TorchEngine.load(path, device), image_size, tiles)

    @property
    def threshold(self) -> float:
        """The score that gave the best F0.5 on validation data."""
        return self.engine.config.threshold

    @property
    def attributes(self) -> Attributes:
        """What it tells about each hand, with the values that it knows."""
        return self.engine.config.attributes

    @property
    def orientation(self) -> Orientation | None:
        """`rectangle` if its hands have `corners`, and `heading` if they have an `angle` too."""
        return self.engine.config.orientation

    @property
    def can_reconstruct(self) -> bool:
        return self.engine.config.decoder and not self.engine.config.decoder_features

    @overload
    def __call__(
        self,
        image: ImageLike,
        threshold: float | None = ...,
        *,
        bgr: bool = ...,
        reconstruct: bool = ...,
        image_size: int | None = ...,
        tiles: bool | None = ...,
    ) -> Hands: ...

    @overload
    def __call__(  # type: ignore[overload-cannot-match]
        self,
        image: Images,
        threshold: float | None = ...,
        *,
        bgr: bool = ...,
        reconstruct: bool = ...,
        image_size: int | None = ...,
        tiles: bool | None = ...,
    ) -> list[Hands]: ...

    def __call__(
        self,
        image: ImageLike | Images,
        threshold: float | None = None,
        *,
        bgr: bool = False,
        reconstruct: bool = False,
        image_size: int | None = None,
        tiles: bool | None = None,
    ) -> Hands | list[Hands]:
        """The hands in a path, bytes, Pillow image or uint8 array, or in each of a list of those.

        `bgr` says that arrays are OpenCV's. `reconstruct` adds the decoder's drawing of each hand.
        `image_size` is the longer side at which the model looks, in place of its own. `tiles` also
        looks at overlapping parts of a larger image, for hands that are small in it.
        """
        if image_size is not None or tiles is not None:
            size = self.image_size if image_size is None else image_size
            other = HandDetector(self.engine, size, self.tiles if tiles is None else tiles)
            return other(image, threshold, bgr=bgr, reconstruct=reconstruct)
        if isinstance(image, list | tuple):
            return [self(each, threshold, bgr=bgr, reconstruct=reconstruct) for each in image]
        if reconstruct and not self.can_reconstruct:
            raise HandnetError("this model has no decoder for pixels, and so cannot draw hands")
        picture = load_image(image, bgr)
        found, _ = self.find(picture)
        hands = Hands(**vars(found.above(self.threshold if threshold is None else threshold)))
        if not reconstruct:
            return hands
        if not hands:
            return replace(hands, reconstructions=np.empty((0, 32, 32, 3), np.uint8))
        return replace(hands, reconstructions=self.engine.reconstruct(picture, hands.boxes)[1])

    def track(
        self,
        video: str | Path | Iterable[ImageLike],
        threshold: float | None = None,
        **options: Unpack[VideoOptions],
    ) -> Iterator[Hands]:
        """Each frame's hands, with a `track_id` that stays with each, and steady boxes and labels.

        It takes what `stream` takes.
        """
        return self._in_video(video, threshold, True, **options)

    def stream(
        self,
        video: str | Path | Iterable[ImageLike],
        threshold: float | None = None,
        **options: Unpack[VideoOptions],
    ) -> Iterator[Hands]:
        """Each frame's hands, from a file, a stream's address, `camera:0` or an iterable of frames.

        Keyword Args:
            every (int): Take every Nth frame.
            start (float): The time of the first frame, in seconds.
            end (float): The time before which to stop.
            images (bool): Give each result its frame, as `image`.
            rate (float): The frames a second of an iterable; 30 by default.
            bgr (bool): An iterable's arrays are OpenCV's.
        """
        return self._in_video(video, threshold, False, **options)

    def _in_video(
        self,
        video: str | Path | Iterable[ImageLike],
        threshold: float | None,
        track: bool,
        rate: float = 30,
        bgr: bool = False,
        images: bool = False,
        **selection: Any,
    ) -> Iterator[Hands]:
        from handnet.inference.video import sequence  # only video needs PyAV

        detect = sequence.frame_detector(self, threshold, track)
        return sequence.hands_in(video, detect, sequence.Selection(**selection), rate, bgr, images)

    def find_each(self, images: Iterable[ImageLike], proposal_count: int = 0) -> Iterator[Found]:
        """What `find` gives for each. A GPU takes them in batches."""
        if self.tiles:
            return (self.find(load_image(image)) for image in images)
        return self.engine.find_each(images, proposal_count, self.image_size)

    def find(self, image: Image.Image, proposal_count: int = 0) -> Found:
        """The hands of any score in an upright RGB image, and the proposals if it has those."""
        if not self.tiles:
            return self.engine.find(image, proposal_count, self.image_size)

        def find_in(view: Image.Image) -> Detections:
            return self.engine.find(view, 0, self.image_size)[0]

        own = self.engine.config.detection
        return find_in_tiles(find_in, image, self.image_size or own.image_size, own.nms), None

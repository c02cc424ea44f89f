"""What a `HandDetector` needs from whatever runs its model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from handnet.images import ImageLike, load_image
from handnet.models.model_config import ModelConfig
from handnet.structures import Detections

Found = tuple[Detections, Detections | None]  # the hands, and any proposals


class Engine(ABC):
    """Images are upright RGB, and boxes are in their own pixels."""

    config: ModelConfig

    @abstractmethod
    def find(self, image: Image.Image, proposal_count: int, image_size: int | None = None) -> Found:
        """Hands of any score, and the proposals with their objectness logits if it has those.

        `image_size` takes the place of the model's own.
        """

    def find_each(
        self, images: Iterable[ImageLike], proposal_count: int, image_size: int | None = None
    ) -> Iterator[Found]:
        return (self.find(load_image(image), proposal_count, image_size) for image in images)

    @abstractmethod
    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box's true patch and the decoder's drawing of it, as uint8 (N, 32, 32, 3)."""

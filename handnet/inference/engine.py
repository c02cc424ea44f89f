"""What a `HandDetector` needs from whatever runs its model."""

from typing import Protocol

import numpy as np
from PIL import Image

from handnet.models.model_config import ModelConfig
from handnet.structures import Detections


class Engine(Protocol):
    """Images are upright RGB, and boxes are in their own pixels."""

    @property
    def config(self) -> ModelConfig: ...

    def find(
        self, image: Image.Image, proposal_count: int, image_size: int | None = None
    ) -> tuple[Detections, Detections | None]:
        """Hands of any score, and the proposals with their objectness logits if it has those.

        `image_size` takes the place of the model's own.
        """

    def reconstruct(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box's true patch and the decoder's drawing of it, as uint8 (N, 32, 32, 3)."""

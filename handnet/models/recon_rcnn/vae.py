"""The decoding half of the asymmetric VAE. Its encoder is the detector itself."""

import math
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import roi_align

from handnet.models.model_config import ModelConfig
from handnet.models.ops.boxes import with_image_index
from handnet.models.ops.losses import full_precision

CODE_SIZE = 7
PATCH_SIZE = 32


class Patches(NamedTuple):
    real: Tensor  # (N, 3, PATCH_SIZE, PATCH_SIZE), or of features (N, C, CODE_SIZE, CODE_SIZE)
    fake: Tensor
    is_hand: Tensor  # (N,); the rest is padding


def cut_patches(images: Tensor, boxes: Tensor) -> Tensor:
    """What the decoder should draw: each of (B, N, 4) boxes, averaged down to a patch."""
    return roi_align(images, with_image_index(boxes).to(images.dtype), PATCH_SIZE, aligned=True)


def cut_features(features: Tensor, boxes: Tensor, stride: float) -> Tensor:
    """The same from a teacher's feature map."""
    rois = with_image_index(boxes).to(features.dtype)
    return roi_align(features, rois, CODE_SIZE, 1 / stride, sampling_ratio=2, aligned=True)


class VAE(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        settings, self.features = config.model, config.decoder_features
        latent, width = settings.latent_channels, settings.decoder_width
        self.code_shape = (latent, CODE_SIZE, CODE_SIZE)
        self.mu = nn.Conv2d(settings.channels, latent, 1)
        self.sigma = nn.Conv2d(settings.channels, latent, 1)
        # A deviation that starts out exponential in the features would swamp the code.
        nn.init.zeros_(self.sigma.weight)
        self.layers = (
            _to_features(latent, width, self.features)
            if self.features
            else _to_pixels(latent, width)
        )

    def forward(self, pooled: Tensor, noise: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        """Each RoI's patch, and its code's mean KL divergence from N(0, 1)."""
        if pooled.shape[-1] != CODE_SIZE:
            pooled = F.adaptive_avg_pool2d(pooled, CODE_SIZE)
        mu = full_precision(self.mu(pooled))
        log_deviation = full_precision(self.sigma(pooled)) - math.log(2)  # the paper's e^σ / 2
        deviation = log_deviation.exp()
        divergence = (mu.square() + deviation.square() - 1) / 2 - log_deviation
        patches = full_precision(self.layers(mu + deviation * noise))
        return patches if self.features else patches.sigmoid(), divergence.mean(dim=(1, 2, 3))


def _to_pixels(latent: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ConvTranspose2d(latent, 4 * width, 2),  # 8 × 8
        nn.LeakyReLU(0.2),
        nn.ConvTranspose2d(4 * width, 2 * width, 4, stride=2, padding=1),  # 16 × 16
        nn.LeakyReLU(0.2),
        nn.ConvTranspose2d(2 * width, width, 3, padding=1),
        nn.LeakyReLU(0.2),
        nn.ConvTranspose2d(width, width, 4, stride=2, padding=1),  # 32 × 32
        nn.LeakyReLU(0.2),
        nn.ConvTranspose2d(width, 3, 3, padding=1),
    )


def _to_features(latent: int, width: int, channels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(latent, 4 * width, 3, padding=1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(4 * width, channels, 3, padding=1),
    )

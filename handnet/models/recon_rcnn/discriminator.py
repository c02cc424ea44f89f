"""The network that tells true patches from reconstructed ones."""

import torch
from torch import Tensor, nn

from handnet.models.model_config import ModelConfig
from handnet.models.ops.losses import LossTerm, binary_losses, full_precision, summed
from handnet.models.recon_rcnn.vae import Patches


class Discriminator(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.features = config.model.discriminator_width, config.decoder_features
        if self.features:
            first: list[nn.Module] = [nn.Conv2d(self.features, 2 * width, 2, padding=1)]  # 8 × 8
        else:
            first = [
                nn.Conv2d(3, width, 4, stride=2, padding=1),  # 16 × 16
                nn.LeakyReLU(0.2),
                nn.Conv2d(width, 2 * width, 4, stride=2, padding=1),  # 8 × 8
            ]
        self.layers = nn.Sequential(
            *first,
            nn.LeakyReLU(0.2),
            nn.Conv2d(2 * width, 4 * width, 4, stride=2, padding=1),  # 4 × 4
            nn.LeakyReLU(0.2),
            nn.Conv2d(4 * width, 1, 4),
        )

    def forward(self, patches: Tensor) -> Tensor:
        """For each patch, the logit that it is true."""
        centred = patches if self.features else patches * 2 - 1
        return full_precision(self.layers(centred)).flatten()


def discriminator_loss(discriminator: nn.Module, patches: Patches) -> LossTerm:
    """L_D, in one forward pass because DDP allows only one before each backward pass."""
    logits = discriminator(torch.cat([patches.real, patches.fake.detach()]))
    is_real = torch.arange(len(logits), device=logits.device) < len(patches.real)
    return summed(binary_losses(logits, is_real), patches.is_hand.repeat(2))


def adversarial_loss(discriminator: nn.Module, patches: Patches) -> LossTerm:
    """L_G. Its gradient passes through the discriminator without reaching its weights."""
    frozen = {name: weight.detach() for name, weight in discriminator.named_parameters()}
    logits = torch.func.functional_call(discriminator, frozen, patches.fake)
    return summed(binary_losses(logits, torch.ones_like(logits)), patches.is_hand)

"""MSP-RFCN's features: C3, C4 and C5, each L2-normalised."""

import math

import torch
from timm.models import is_model_in_modules
from torch import Tensor, nn

from handnet.config.settings import ModelSettings
from handnet.models.backbones.timm_backbone import SINGLE_LEVEL_STRIDE, Backbone, create_body


class L2Norm(nn.Module):
    """Gives each cell unit length along the channels, so that no level outvotes the others."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.full((channels,), math.sqrt(channels)))

    def forward(self, level: Tensor) -> Tensor:
        cells = level.permute(0, 2, 3, 1)  # as they lie in memory
        inverse_length = (cells.square().sum(dim=3, keepdim=True) + 1e-6).rsqrt()
        return (cells * inverse_length * self.scale).permute(0, 3, 1, 2)


class FineBackbone(Backbone):
    """The paper's strides are VGG16's: 4, 8 and 16. A ResNet gets them by pooling with no stride.

    Without the pyramid it is plain R-FCN's: C5 alone, which a ResNet dilates to stride 16.
    """

    def __init__(self, settings: ModelSettings) -> None:
        name, finest = settings.backbone, settings.finest_stride
        is_resnet = is_model_in_modules(name, ["resnet"])
        dilation = {} if settings.pyramid or not is_resnet else {"output_stride": 16}
        body = create_body(name, pretrained=False, **dilation)
        reductions = body.feature_info.reduction()
        if settings.pyramid and is_resnet and finest == 4:
            body["maxpool"] = nn.MaxPool2d(3, stride=1, padding=1)
            reductions = [max(2, reduction // 2) for reduction in reductions]
        strides = (finest, 2 * finest, 4 * finest) if settings.pyramid else (SINGLE_LEVEL_STRIDE,)
        super().__init__(settings, body, reductions, strides)
        self.norms = nn.ModuleList(map(L2Norm if settings.pyramid else nn.Identity, self.widths))

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = super().forward(images)
        return [norm(level) for norm, level in zip(self.norms, levels, strict=True)]

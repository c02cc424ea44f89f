"""Any timm backbone."""

import logging
import math
from typing import Any, Self

import timm
import torch
import torch.nn.functional as F
from timm.layers import BatchNormAct2d, PatchEmbed
from torch import Tensor, nn

from handnet.config.settings import ModelSettings
from handnet.errors import HandnetError
from handnet.models.backbones.conv import adopt_convolutions
from handnet.models.backbones.fuse_bn import fuse_batch_norms
from handnet.models.backbones.tiling import run_tiled
from handnet.models.ops.layout import channels_last, with_channels_last_gradient

SIZE_MULTIPLE = 32  # of an input's sides, so that every stride divides them
SINGLE_LEVEL_STRIDE = 16  # Faster R-CNN's and R-FCN's

# timm warns that the classifier's weights go unused, which is the intention.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


class Backbone(nn.Module):
    """Maps RGB in [0, 1] to one feature map per stride, taken from the nearest stage of `body`.

    No layer takes statistics over the batch, so a crop's gradient does not depend on which crops
    share its worker: pretrained batch norm keeps its statistics, and otherwise it is group norm.
    """

    mean: Tensor
    std: Tensor
    window: int | None = None

    def __init__(
        self, settings: ModelSettings, body: Any, reductions: list[int], strides: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.body, self.strides = body, strides
        adopt_convolutions(body)
        if settings.pretrained:
            fuse_batch_norms(body)
        else:
            _use_group_norm(body)
        self.patch = _patch_size(body)
        if (
            settings.window
            and settings.architecture == "recon_rcnn"
            and settings.window % self.patch
        ):
            raise HandnetError(
                f"model.window must be a multiple of {self.patch}, the patch size of "
                f"{settings.backbone}. With model.neck=deep, patches of 14 become 16."
            )
        self.stages = _nearest_stages(reductions, strides)
        self.widths = [body.feature_info.channels()[stage] for stage in self.stages]
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(body.pretrained_cfg[name]).view(3, 1, 1))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.body.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def stage_outputs(self, images: Tensor) -> list[Tensor]:
        if self.window:
            return run_tiled(self._run_body, images, self.window)
        return self._run_body(images)

    def _run_body(self, images: Tensor) -> list[Tensor]:
        if SIZE_MULTIPLE % self.patch:  # `forward` brings the maps back to their strides
            size = [(side + self.patch - 1) // self.patch * self.patch for side in images.shape[2:]]
            images = F.interpolate(images, size, mode="bilinear")
        outputs = self.body(self._normalised(images))
        is_flipped = getattr(self.body, "output_fmt", None) == "NHWC"
        return [output.permute(0, 3, 1, 2) if is_flipped else output for output in outputs]

    def _normalised(self, images: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return channels_last((images - self.mean) / self.std)
        # Over whole rows: a CPU would loop over the three channels of each pixel, which is slow.
        mean, std = (each.flatten().repeat(images.shape[3]) for each in (self.mean, self.std))
        rows = (images.permute(0, 2, 3, 1).flatten(2) - mean).div_(std)
        return rows.unflatten(2, (-1, 3)).permute(0, 3, 1, 2)

    def forward(self, images: Tensor) -> list[Tensor]:
        outputs, levels = self.stage_outputs(images), []
        for stride, stage in zip(self.strides, self.stages, strict=True):
            level = outputs[stage]
            size = (images.shape[2] // stride, images.shape[3] // stride)
            if level.shape[2:] != size:  # a plain transformer has one stride only
                level = F.interpolate(level, size, mode="bilinear")
            levels.append(with_channels_last_gradient(level))
        return levels


def body_options(settings: ModelSettings) -> dict[str, Any]:
    """What timm is to change in the model. It resamples the weights of a changed patch size."""
    options: dict[str, Any] = {"out_indices": settings.stages} if settings.stages else {}
    if settings.neck == "deep" and "_patch14_" in settings.backbone:
        options["patch_size"] = 16  # so that the strides are whole parts or multiples of it
    if settings.window and _is_built_for_one_size(settings.backbone):
        options["img_size"] = settings.window
    return options if settings.architecture == "recon_rcnn" else {}


def pretrained_weights(settings: ModelSettings) -> dict[str, Tensor]:
    """Those of `Backbone.body`, from the hub or its cache."""
    name = settings.backbone
    try:
        return create_body(name, pretrained=True, **body_options(settings)).state_dict()
    except HandnetError:
        raise
    except Exception as error:  # the hub's client has no one type for its failures
        raise HandnetError(
            f"cannot get the pretrained weights of model.backbone {name}: {error}\n"
            "Make the Hugging Face hub reachable or choose another backbone. To train from "
            "random weights on purpose, set model.pretrained to false."
        ) from error


def check_backbone_name(name: str) -> None:
    try:
        if timm.is_model(name):
            timm.get_pretrained_cfg(name)
            return
    except RuntimeError:  # an unknown tag
        pass
    raise HandnetError(f"model.backbone: timm has no model named {name}")


def create_body(name: str, pretrained: bool = False, **options: Any) -> Any:
    # Transformers are built for one input size, and each family has its own switch to lift that.
    switches: list[dict[str, Any]] = [{"dynamic_img_size": True}, {"strict_img_size": False}]
    for switch in switches if _is_built_for_one_size(name) else [{}]:
        try:
            return timm.create_model(name, pretrained, features_only=True, **options, **switch)
        except TypeError:
            continue
        except (AssertionError, IndexError) as error:
            if "out_indices" not in options:
                raise
            raise HandnetError(f"model.stages: {name} has fewer stages than that") from error
    raise HandnetError(f"model.backbone: {name} takes one image size only, which detection cannot")


def _is_built_for_one_size(name: str) -> bool:
    check_backbone_name(name)
    return timm.get_pretrained_cfg(name).fixed_input_size  # type: ignore[union-attr]


def _patch_size(body: nn.Module) -> int:
    """A transformer refuses an input that its patches do not divide. 1 for other backbones."""
    return next((m.patch_size[0] for m in body.modules() if isinstance(m, PatchEmbed)), 1)


def _nearest_stages(reductions: list[int], strides: tuple[int, ...]) -> list[int]:
    """For each stride, the deepest of the stages whose own stride is nearest to it."""
    deepest_first = range(len(reductions))[::-1]
    return [
        min(deepest_first, key=lambda stage: abs(math.log2(reductions[stage] / stride)))
        for stride in strides
    ]


def _use_group_norm(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            norm = nn.GroupNorm(math.gcd(8, child.num_features), child.num_features)
            if child.affine:
                norm.weight, norm.bias = child.weight, child.bias  # residual branches start at 0
            fused = [child.drop, child.act] if isinstance(child, BatchNormAct2d) else []
            setattr(module, name, nn.Sequential(norm, *fused))
        else:
            _use_group_norm(child)

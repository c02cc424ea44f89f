"""What a worker trains on, and how to get the most from it."""

from dataclasses import dataclass, field
from typing import Self

import torch

from handnet.config.settings import ComputeSettings
from handnet.models.hand_model import HandModel
from handnet.training import distributed
from handnet.utils.devices import has_bfloat16


@dataclass(frozen=True)
class Hardware:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    loader_workers: int = 0
    mixed_precision: bool = False
    compile: bool = False
    cuda_graph: bool = False

    @classmethod
    def of(cls, device: torch.device, loader_workers: int, compute: ComputeSettings) -> Self:
        """All workers call it together: they exchange Muon's updates, and so need one type."""
        mixed_precision = compute.mixed_precision and all(distributed.gather(has_bfloat16(device)))
        cuda_graph = compute.cuda_graph and device.type == "cuda"
        return cls(device, loader_workers, mixed_precision, compute.compile, cuda_graph)

    def place[M: torch.nn.Module](self, model: M) -> M:
        return model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def accelerate(self, model: HandModel) -> None:
        """For crops of one size. Copy the model first, if the copy is to see whole images."""
        if self.compile:
            model.detector.backbone.compile(dynamic=False)

    def validation_precision(self) -> torch.autocast:
        """A CPU would spend its gain on preparing bfloat16 code for each new shape."""
        is_half = self.mixed_precision and self.device.type == "cuda"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=is_half)

    def expect_fixed_shapes(self, fixed: bool) -> None:
        """cuDNN then times its algorithms for each new shape, which pays only if shapes repeat."""
        if self.device.type == "cuda":
            torch.backends.cudnn.benchmark = fixed

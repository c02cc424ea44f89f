"""Detecting with CUDA graphs, in frames that keep coming in one size."""

from threading import Lock

import torch
from torch import Tensor

from handnet.models.detector import Detector, Predictions
from handnet.utils.cuda_graph import Replay

EAGER_CALLS = 8  # so that pictures of ever new sizes do not pay for captures
SHAPES = 4  # whose graphs are kept, since each holds on to its memory

_lock = Lock()  # calls share their graph's inputs, and only one capture may run in a process


class GraphedDetector:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.replays: dict[tuple[int, ...], Replay[Predictions]] = {}  # the latest used comes last

    def __call__(self, images: Tensor, size: Tensor, proposal_count: int) -> Predictions:
        """What `Detector.detect` gives, on the CPU."""
        key, device = (*images.shape, proposal_count), self.detector.backbone.mean.device
        with _lock, torch.cuda.device(device):
            self.replays[key] = replay = self.replays.pop(key, None) or Replay(EAGER_CALLS)
            self.replays = dict([*self.replays.items()][-SHAPES:])
            images, size = images.to(device, copy=True), size.to(device, copy=True)
            found = replay(
                lambda: self.detector.detect(images, size, proposal_count), [images, size]
            )
            return found.to_cpu()

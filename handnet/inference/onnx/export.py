"""Writing a model as one ONNX file."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image

from handnet.errors import HandnetError
from handnet.inference.onnx import engine, pre_post
from handnet.inference.onnx.agreement import Find, agreement
from handnet.inference.onnx.fixed import FixedSize, trace_fixed_size
from handnet.inference.onnx.outside_nms import find_at_fixed_size, letterboxed
from handnet.inference.onnx.tracing import trace_any_size
from handnet.inference.torch_engine import TorchEngine
from handnet.inference.views import views_of
from handnet.models.hand_model import HandModel
from handnet.utils.files import replacing

MIN_AGREEMENT = 0.9


class Export:
    """A traced model: for any image, or for one width and height and without NMS."""

    def __init__(self, model: HandModel, size: tuple[int, int] | None = None) -> None:
        self.model, self.size = model, size
        if size:
            self.network, self.merge = trace_fixed_size(FixedSize(model), size), None
        else:
            self.network, self.merge = trace_any_size(model)

    def write(self, path: Path) -> float:
        """Returns the fraction of PyTorch's best detections that it repeats. Too few fail it."""
        with replacing(path) as draft:
            draft.write_bytes(self._serialised(self.network))
            exported = engine.OnnxEngine(draft, "cpu", threads=1)  # idle ones would spin
            share = agreement(self._original(), lambda scene: exported.find(scene, 0)[0])
            if share < MIN_AGREEMENT:
                raise HandnetError(f"the export repeats only {share:.0%} of PyTorch's detections")
        return share

    def write_int8(self, path: Path, images: Iterable[Image.Image], spared: float) -> None:
        """Calibrated on the images. Its scores differ from PyTorch's, so it is not checked here."""
        from handnet.inference.onnx.quantisation import quantised  # a second to import

        feeds = (feed for image in images for feed in self._network_inputs(image))
        path.write_bytes(self._serialised(quantised(self.network, feeds, spared)))

    def _network_inputs(self, image: Image.Image) -> Iterator[dict[str, np.ndarray]]:
        if self.size:
            yield {"image": letterboxed(image, self.size)[0]}
            return
        for view in views_of(image, self.model.config.detection):
            yield {"pixels": view.pixels.float().numpy(), "size": view.size.numpy()}

    def _original(self) -> Find:
        if not self.size:
            return lambda scene: TorchEngine(self.model).find(scene, 0)[0]

        @torch.inference_mode()
        def run(image: np.ndarray) -> list[np.ndarray]:
            return [output.numpy() for output in FixedSize(self.model)(torch.tensor(image))]

        return partial(find_at_fixed_size, run, self.size, self.model.config)

    def _serialised(self, network: onnx.ModelProto) -> bytes:
        config = self.model.config.model_copy(update={"decoder": False, "discriminator": False})
        exported = network if self.size else pre_post.assemble(network, self.merge, config)
        metadata = {
            engine.VERSION_KEY: str(engine.FORMAT_VERSION),
            engine.CONFIG_KEY: config.model_dump_json(),
        }
        onnx.helper.set_model_props(exported, metadata)
        content, ending = exported.SerializeToString(), onnx.ModelProto()
        onnx.helper.set_model_props(ending, {engine.DIGEST_KEY: engine.stamp(content)})
        return content + ending.SerializeToString()  # protobuf reads both as one

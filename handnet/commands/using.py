"""Commands that use a trained model."""

from pathlib import Path
from typing import Annotated

import typer

from handnet.errors import HandnetError

Model = Annotated[str, typer.Argument(help="A model folder, an .onnx file or a models:/ address.")]


def detect(
    model: Model,
    inputs: Annotated[
        list[str], typer.Argument(help="Images, folders, videos, stream addresses or camera:0.")
    ],
    json: Annotated[Path | None, typer.Option(help="Write the detections to this file.")] = None,
    draw: Annotated[Path | None, typer.Option(help="Write annotated copies here.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The lowest score; by default the model's own.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda; by default the best.")] = None,
) -> None:
    """Find hands. Without --json, and for a live source, it prints a JSON line per picture."""
    from handnet.inference.detector import HandDetector
    from handnet.media.detection import detect_all
    from handnet.media.inputs import list_inputs, refuse_overwriting

    if threshold is not None and not 0 <= threshold <= 1:
        raise HandnetError(f"--threshold is a score from 0 to 1, not {threshold:g}")
    listed, saved = list_inputs(inputs, draw), Path(model).expanduser()
    refuse_overwriting(listed, json, [saved, saved / "config.json", saved / "model.safetensors"])
    raise typer.Exit(detect_all(HandDetector.load(model, device), listed, threshold, json))


def export(
    model: Annotated[str, typer.Argument(help="A model folder or a models:/ address.")],
    out: Annotated[Path, typer.Argument(help="The .onnx file to write.")],
) -> None:
    """Write one ONNX file that takes any image, and check it against PyTorch."""
    from handnet.inference.detector import ONNX_SUFFIX, HandDetector
    from handnet.inference.export import export_onnx
    from handnet.inference.torch_engine import TorchEngine

    if out.suffix.lower() != ONNX_SUFFIX:
        raise HandnetError(f"the file to write must end in {ONNX_SUFFIX}, and {out} does not")
    engine = HandDetector.load(model, "cpu").engine
    if not isinstance(engine, TorchEngine):
        raise HandnetError(f"{model} is exported already")
    share = export_onnx(engine.model, out)
    print(f"Wrote {out}. On drawn scenes it repeats {share:.0%} of PyTorch's best detections.")

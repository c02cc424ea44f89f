"""Commands that use a trained model."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from handnet.cli.data import HandsOption, data_settings
from handnet.cli.options import Device, ImageSize, Replace, Tiles, located
from handnet.errors import HandnetError
from handnet.utils.files import counted
from handnet.utils.outputs import Outputs

Model = Annotated[str, typer.Argument(help="A model folder, an .onnx file or a models:/ address.")]


def detect(
    model: Model,
    inputs: Annotated[
        list[str], typer.Argument(help="Images, folders, videos, stream addresses or camera:0.")
    ],
    json: Annotated[Path | None, typer.Option(help="Write the detections to this file.")] = None,
    draw: Annotated[Path | None, typer.Option(help="Write annotated copies here.")] = None,
    crops: Annotated[Path | None, typer.Option(help="Write each hand's picture here.")] = None,
    upright: Annotated[bool, typer.Option("--upright", help="Turn crops fingers up.")] = False,
    track: Annotated[bool, typer.Option("--track", help="Follow hands through videos.")] = False,
    every: Annotated[int, typer.Option(help="Take every Nth frame of a video.")] = 1,
    start: Annotated[float, typer.Option(help="Begin a video at this second.")] = 0,
    end: Annotated[float | None, typer.Option(help="End a video before this second.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The lowest score; by default the model's own.")
    ] = None,
    image_size: ImageSize = None,
    tiles: Tiles = False,
    device: Device = None,
    replace: Replace = False,
) -> None:
    """Find hands. Without --json, and for a live source, it prints a JSON line per picture."""
    from handnet.inference.detector import HandDetector
    from handnet.inference.video.detect import Options, detect_all
    from handnet.inference.video.inputs import as_named, list_inputs, refuse_overwriting
    from handnet.inference.video.sequence import Selection

    if threshold is not None and not 0 <= threshold <= 1:
        raise HandnetError(f"--threshold is a score from 0 to 1, not {threshold:g}")
    selection = Selection(every, start, end)
    (listed, others), saved = list_inputs(inputs, draw, crops), Path(model).expanduser()
    refuse_overwriting(listed, json, [saved, saved / "config.json", saved / "model.safetensors"])
    job, json_file, copies = ["detect", located(model)], None, None
    if json:
        named = sorted(map(as_named, inputs), key=str)
        json_file = json, Outputs.of_file(json, [*job, *named], replace)
        json_file[1].claim(json)
    if draw:
        copies = Outputs.of_folder(draw, job, replace)
        for given in listed:
            assert given.copy
            copies.claim(given.copy, given.source)
    pictures = Outputs.of_folder(crops, job, replace) if crops else None
    options = Options(threshold, track, selection, copies, pictures, upright)
    detector = HandDetector.load(model, device, image_size=image_size, tiles=tiles)
    if upright and not (crops and detector.orientation == "heading"):
        raise HandnetError("--upright needs --crops, and a model that has learnt headings")
    if others:
        print(f"Files that are no image or video: {counted(others)}.", file=sys.stderr)
    raise typer.Exit(detect_all(detector, listed, options, json_file))


def export(
    model: Annotated[str, typer.Argument(help="A model folder or a models:/ address.")],
    out: Annotated[Path, typer.Argument(help="The .onnx file to write.")],
    int8: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Quantise, calibrated on this dataset.")
    ] = None,
    hands: HandsOption = None,
    fixed: Annotated[
        str | None, typer.Option(metavar="WxH", help="For this size of image, and without NMS.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Write one ONNX file that takes any image, and check it against PyTorch."""
    from handnet.inference.detector import ONNX_SUFFIX, HandDetector
    from handnet.inference.onnx.export import Export
    from handnet.inference.torch_engine import TorchEngine

    if out.suffix.lower() != ONNX_SUFFIX:
        raise HandnetError(f"the file to write must end in {ONNX_SUFFIX}, and {out} does not")
    size, settings = None if fixed is None else _size(fixed), data_settings(hands)
    variant = [*([] if int8 is None else [located(int8)]), *map(str, size or ())]
    outputs = Outputs.of_file(out, ["export", located(model), *variant], replace)
    outputs.claim(out)
    engine = HandDetector.load(model, "cpu").engine
    if not isinstance(engine, TorchEngine):
        raise HandnetError(f"{model} is exported already")
    if int8 is None:
        share = Export(engine.model, size).write(out)
        print(f"Wrote {out}. On drawn scenes it repeats {share:.0%} of PyTorch's best detections.")
    else:
        from handnet.workflow.export import export_int8

        export_int8(engine.model, size, out, int8, settings)
        print(f"Wrote {out}.")
    outputs.record(out)


def _size(text: str) -> tuple[int, int]:
    from handnet.config.types import IMAGE_SIZES

    sides = re.fullmatch(r"\s*(\d{1,9})\s*[xX×*,]\s*(\d{1,9})\s*", text)
    if not (sides and all(int(side) in IMAGE_SIZES for side in sides.groups())):
        raise HandnetError(
            f"--fixed takes a width and a height from {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]}, "
            f"such as 448x336, not {text!r}"
        )
    return int(sides[1]), int(sides[2])

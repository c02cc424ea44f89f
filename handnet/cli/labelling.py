"""The command that turns a model's detections into a dataset."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handnet.cli.inference import Model
from handnet.cli.options import Device, ImageSize, Tiles
from handnet.config.views import MAX_VIEWS
from handnet.errors import HandnetError

Views = Annotated[int, typer.Option(min=1, max=MAX_VIEWS, help="Looks at each picture.")]


def label(
    model: Model,
    inputs: Annotated[list[str], typer.Argument(help="Images, folders or videos.")],
    out: Annotated[Path, typer.Option(help="The dataset to make, or to add to.")],
    interval: Annotated[float, typer.Option(help="Seconds between a video's frames.")] = 0.5,
    views: Views = MAX_VIEWS,
    image_size: ImageSize = None,
    tiles: Tiles = False,
    device: Device = None,
) -> None:
    """Make a model-labelled dataset, and list the frames most worth a review."""
    from handnet.inference.detector import HandDetector
    from handnet.labelling.ensemble import Ensemble
    from handnet.labelling.label import label_into, media_in
    from handnet.labelling.review import write_review

    if not interval >= 0:
        raise HandnetError(f"--interval is in seconds from 0, not {interval:g}")
    media = media_in(inputs, out := out.expanduser())
    detector = HandDetector.load(model, device, image_size=image_size, tiles=tiles)
    outcome = label_into(out, Ensemble(detector, views), media, interval)
    print(f"Added {outcome.added:,} model-labelled images to {out}.", end=" ")
    print(f"Near-duplicates left out: {outcome.duplicates:,}.")
    print("Review these first: {}, {}".format(*write_review(out)))
    for problem in outcome.problems:
        print(f"error: {problem}", file=sys.stderr)
    raise typer.Exit(bool(outcome.problems))

"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PARAMS = Path("params.yaml")

Replace = Annotated[
    bool, typer.Option("--replace", help="Overwrite files that this job did not write.")
]
Device = Annotated[str | None, typer.Option(help="cpu or cuda; by default the best.")]
ImageSize = Annotated[
    int | None, typer.Option(help="The longer side to look at; by default the model's own.")
]
Tiles = Annotated[
    bool, typer.Option("--tiles", help="Also look at overlapping tiles, for small hands.")
]


def located(argument: str) -> Path | str:
    """A path as a path, so that two spellings of it name one job."""
    path = Path(argument).expanduser()
    return path if path.exists() else argument

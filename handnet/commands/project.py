"""Commands that set up a project."""

from pathlib import Path
from typing import Annotated

import typer

PARAMS = Path("params.yaml")


def init(folder: Annotated[Path, typer.Argument(help="A new or existing folder.")]) -> None:
    """Make a project: stages, settings and search, with git and DVC set up."""
    from handnet.project import create_project

    create_project(folder)
    print(f"{folder} is a handnet project. In it, run `dvc repro`, or `handnet preset` first.")


def preset(
    name: Annotated[str, typer.Argument(help="demo, cpu, own, paper, msp-rfcn or msp-rfcn-cpu.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings, as key=value.")] = None,
) -> None:
    """Write a preset and overrides into params.yaml, keeping its comments."""
    from handnet.presets import preset_backbones, preset_settings, write_params

    settings = preset_settings(name, overrides or [])
    if settings.model.backbone not in preset_backbones():
        from handnet.models.backbone import check_backbone_name

        check_backbone_name(settings.model.backbone)
    write_params(PARAMS, settings)
    print(f"Wrote the {name} preset to params.yaml. Run it with `dvc repro`.")

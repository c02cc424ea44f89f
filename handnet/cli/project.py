"""Commands that set up a project."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from handnet.cli.options import PARAMS, Replace
from handnet.errors import HandnetError


def init(folder: Annotated[Path, typer.Argument(help="A new or existing folder.")]) -> None:
    """Make a project: stages, settings and search, with git and DVC set up."""
    from handnet.workflow.project import create_project

    create_project(folder)
    print(f"{folder} is a handnet project. In it, run `dvc repro`, or `handnet preset` first.")


def upgrade(folder: Annotated[Path, typer.Argument(help="The project.")] = Path()) -> None:
    """Bring an earlier version's project up to date. Settings, data and the store stay."""
    from handnet.workflow.project import upgrade_project

    print(*upgrade_project(folder), f"{folder.resolve()} is up to date.", sep="\n")


def train(
    source: Annotated[str, typer.Argument(help="A dataset: a folder, an archive, a URL or s3://.")],
    out: Annotated[Path, typer.Option(help="The folder for the model and its report.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings, as key=value.")] = None,
    preset: Annotated[str, typer.Option(help="The recipe.")] = "own",
    replace: Replace = False,
) -> None:
    """Train, evaluate and register a detector, with no project. It resumes after a kill."""
    import handnet
    from handnet.config.presets import parse_overrides

    run = handnet.train(source, preset, parse_overrides(overrides or []), out=out, replace=replace)
    print(f"The model is in {out}, and its MLflow run is {run.run_id}.")


def preset(
    name: Annotated[str, typer.Argument(help="Such as demo, open, general, own, cpu or gpu.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings, as key=value.")] = None,
) -> None:
    """Write a preset and overrides into params.yaml, keeping `compute`, comments and a copy."""
    from handnet.config.editing import plan_preset, write_params
    from handnet.workflow.inputs import check_settings

    settings, edits = plan_preset(PARAMS, name, overrides or [])
    check_settings(settings)
    copy = write_params(PARAMS, settings, keep_copy=True)
    print(f"Wrote the {name} preset to {PARAMS}. Run it with `dvc repro`.")
    if edits:
        print("It resets these edits; `handnet set` changes single keys:")
    for key, (old, new) in edits.items():
        print(f"  {key}: {_shown(old)} -> {_shown(new)}")
    if copy:
        print(f"The old file is now {copy}.")


def set_values(
    changes: Annotated[list[str], typer.Argument(help="Settings, as key=value.")],
) -> None:
    """Change only these keys in params.yaml, keeping its comments."""
    from handnet.config.editing import change_params, changed_settings
    from handnet.config.presets import parse_overrides
    from handnet.workflow.inputs import check_settings

    if not PARAMS.exists():
        raise HandnetError(f"there is no {PARAMS} here; `handnet init .` makes a project")
    values = parse_overrides(changes)
    check_settings(changed_settings(PARAMS, values))
    change_params(PARAMS, values)
    for key, value in values.items():
        print(f"{key}: {_shown(value)}")


def doctor() -> None:
    """Check this machine: versions, devices, the store, the disk and cached backbones."""
    from handnet.workflow.doctor import examine

    findings = list(examine(PARAMS))
    print(*findings, sep="\n")
    raise typer.Exit(int(any(finding.is_fault for finding in findings)))


def _shown(value: Any) -> str:
    from handnet.data.download.locations import without_secrets

    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_shown(own)}' for key, own in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return without_secrets(value) if isinstance(value, str) else json.dumps(value, default=str)

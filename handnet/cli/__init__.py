"""The `handnet` command."""

from typing import Annotated

import typer

from handnet.cli import data, inference, labelling, project, registry
from handnet.errors import exit_on_error
from handnet.utils.installation import explaining_missing_libraries, installed

COMMANDS = {
    "Project": (project.init, project.upgrade, project.preset, project.set_values, project.doctor),
    "Train": (data.check, data.convert, project.train, data.evaluate),
    "Use a model": (inference.detect, labelling.label, inference.export),
    "Registry": (registry.models, registry.pull, registry.promote),
}

app = typer.Typer(
    help="Train, evaluate and publish hand detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.partition("_")[0], rich_help_panel=panel)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked and (own := installed()):
        print(own.name, own.version)
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    with exit_on_error(), explaining_missing_libraries():
        app()

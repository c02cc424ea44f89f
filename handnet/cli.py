"""The `handnet` command."""

import typer

from handnet.commands import datasets, project, registered, using
from handnet.errors import exit_on_error

COMMANDS = {
    "Train": (project.init, project.preset, datasets.check, datasets.convert, datasets.evaluate),
    "Use a model": (using.detect, using.export),
    "Registry": (registered.models, registered.pull, registered.promote),
}

app = typer.Typer(
    help="Train, evaluate and publish hand detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    with exit_on_error():
        app()

"""The `kgbrain` command. Commands import what they need when they run, so `--help` is quick."""

import sys

import typer

from kgbrain.cli.datasets import datasets
from kgbrain_model.errors import KgbrainError

app = typer.Typer(
    help="Knowledge completion for a robot's brain.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(datasets)


def main() -> None:
    try:
        app()
    except (KgbrainError, OSError) as error:
        sys.exit(f"kgbrain: {error}")

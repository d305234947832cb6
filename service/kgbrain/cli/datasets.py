"""`kgbrain datasets`."""

from pathlib import Path
from typing import Annotated

import typer

from kgbrain.cli.options import option
from kgbrain_model.errors import InputError


def datasets(
    names: Annotated[list[str] | None, typer.Argument(help="Benchmarks to download.")] = None,
    out: Annotated[Path, option("out", "Each benchmark gets a folder in this one.")] = Path("data"),
    mirror: Annotated[
        str | None, option("mirror", "A URL that stands in for raw.githubusercontent.com.")
    ] = None,
) -> None:
    """List the standard benchmarks, or download some."""
    from kgbrain_training.datasets.catalogue import DATASETS
    from kgbrain_training.datasets.download import GITHUB, download

    if not names:
        typer.echo("\n".join(dataset.notice for dataset in DATASETS.values()))
        return
    if unknown := [name for name in names if name not in DATASETS]:
        raise InputError(f"no benchmark is called {unknown[0]!r}; there are {', '.join(DATASETS)}")
    for name in names:
        typer.echo(DATASETS[name].notice, err=True)
        fetched = download(DATASETS[name], out / name, mirror or GITHUB)
        typer.echo(f"  {'Downloaded' if fetched else 'Already here'}; checksum verified.", err=True)
        typer.echo(out / name)

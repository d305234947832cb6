"""`kgbrain backup` and `kgbrain restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgbrain.cli.options import DataDir, RedisUrl, option
from kgbrain.cli.stores import AcceptDataLoss, counted, engine_on, opened, opened_to_read

if TYPE_CHECKING:
    from kgbrain.engine.backup import Contents

Graph = Annotated[str | None, option("graph", "Only this named graph [default: everything].")]


def backup(
    out: Annotated[Path, option("out", "The zip file to write.")],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    graph: Graph = None,
) -> None:
    """Save a store's graphs and models in one file. The service can keep running."""
    from kgbrain.files import output, set_aside

    with opened_to_read(data_dir, redis_url) as store, output(out) as stream:
        contents = engine_on(store, graph).back_up(stream)
        earlier = set_aside(out) if contents.left_out else None  # it may be their only copy
    typer.echo(f"saved {_described(contents)}", err=True)
    for name, cause in contents.left_out.items():
        typer.echo(f"NOT saved: graph {name}: {cause}", err=True)
    if earlier:
        typer.echo(f"the earlier backup is kept as {earlier}", err=True)
    if contents.left_out:
        raise typer.Exit(1)


def restore(
    file: Annotated[Path, typer.Argument(help="What `kgbrain backup` wrote.", exists=True)],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    graph: Graph = None,
    replace: Annotated[bool, option("replace", "Overwrite a store that is not empty.")] = False,
    accept_data_loss: AcceptDataLoss = False,
) -> None:
    """Make a store hold what a backup holds. A running service follows by itself."""
    with opened(data_dir, redis_url, accept_data_loss=accept_data_loss) as store:
        contents = engine_on(store).restore(file, replace=replace, graph=graph)
    typer.echo(f"restored {_described(contents)}")
    if contents.dropped:
        typer.echo(f"erased {counted(contents.dropped, 'named graph')} that the backup lacks")
    for name, cause in contents.left_out.items():
        typer.echo(f"NOT restored: graph {name}: {cause}")


def _described(contents: Contents) -> str:
    parts = [counted(contents.statements, "fact"), counted(contents.labels, "label")]
    parts += [counted(contents.graphs, "named graph")] if contents.graphs else []
    return f"{', '.join(parts)} and {counted(contents.models, 'model')}"

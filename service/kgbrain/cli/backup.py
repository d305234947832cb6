"""`kgbrain backup` and `kgbrain restore`."""

from pathlib import Path
from typing import Annotated

import typer

from kgbrain.cli.options import DataDir, RedisUrl, option
from kgbrain.cli.stores import AcceptDataLoss, engine_on, opened, opened_to_read

_CONTENTS = "{0.statements} facts, {0.labels} labels and {0.models} models"


def backup(
    out: Annotated[Path, option("out", "The zip file to write.")],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
) -> None:
    """Save a store's facts and models in one file. The service can keep running."""
    from kgbrain.files import output

    with opened_to_read(data_dir, redis_url) as store, output(out) as stream:
        contents = engine_on(store).back_up(stream)
    typer.echo(f"saved {_CONTENTS.format(contents)}", err=True)


def restore(
    file: Annotated[Path, typer.Argument(help="What `kgbrain backup` wrote.", exists=True)],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    replace: Annotated[bool, option("replace", "Overwrite a store that is not empty.")] = False,
    accept_data_loss: AcceptDataLoss = False,
) -> None:
    """Make a store hold what a backup holds. A running service follows by itself."""
    with opened(data_dir, redis_url, accept_data_loss=accept_data_loss) as store:
        contents = engine_on(store).restore(file, replace=replace)
    typer.echo(f"restored {_CONTENTS.format(contents)}")

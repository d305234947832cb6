"""`kgbrain recover`."""

from enum import StrEnum
from typing import Annotated

import typer

from kgbrain.cli.options import DataDir, RedisUrl
from kgbrain.cli.stores import AcceptDataLoss

_OUTCOMES = {
    "put_back": "put back what the service held",
    "accepted": "accepted the loss",
    "nothing_lost": "no loss is known",
}


class Remedy(StrEnum):
    PUT_BACK = "put-back"
    ACCEPT_LOSS = "accept-loss"


def recover(
    remedy: Annotated[
        Remedy, typer.Argument(help="Put back what a running service holds, or go on without it.")
    ],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    accept_data_loss: AcceptDataLoss = False,
) -> None:
    """Let a store that was emptied, or has lost writes, be written to again."""
    from kgbrain.store import open_store
    from kgbrain.store.loss import recovery

    with open_store(data_dir, redis_url, accept_data_loss=accept_data_loss) as store:
        typer.echo(f"store: {store.description}", err=True)
        done = recovery.recover(store, "put_back" if remedy is Remedy.PUT_BACK else "accept_loss")
    typer.echo(f"{_OUTCOMES[done.outcome]}; the store is at revision {done.revision}")

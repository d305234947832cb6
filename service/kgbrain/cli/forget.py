"""`kgbrain forget`."""

import asyncio
from typing import Annotated

import typer

from kgbrain.cli.options import DataDir, Json, RedisUrl
from kgbrain.cli.stores import AcceptDataLoss, engine_on, opened
from kgbrain_model.names import clean_id


def forget(
    ids: Annotated[list[str], typer.Argument(help="The ids of the entities.", metavar="ID...")],
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    accept_data_loss: AcceptDataLoss = False,
    json: Json = False,
) -> None:
    """Erase entities from the store, its files and its models. It cannot be undone."""
    import orjson

    with opened(data_dir, redis_url, create=False, accept_data_loss=accept_data_loss) as store:
        reply = asyncio.run(engine_on(store).forget(list(map(clean_id, ids))))
    if json:
        typer.echo(orjson.dumps(reply))
        return
    typer.echo(f"forgot {len(reply.forgotten)} entities and {reply.facts} facts")
    for heading, names in (
        ("not found", reply.unknown),
        ("rules dropped or renamed", reply.rules),
        ("labels that lost a part", reply.relabelled),
        ("kept, though they bear the name", reply.namesakes),
    ):
        if names:
            typer.echo(f"{heading}: {', '.join(map(repr, names))}")
    for sentence in reply.remains:
        typer.echo(sentence)
    if reply.retraining:
        typer.echo("a retraining is queued: a worker runs it, or `kgbrain retrain` does")

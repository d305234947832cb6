"""`kgbrain import` and `kgbrain export`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgbrain.cli import options
from kgbrain.cli.options import DataDir, Json, RedisUrl, option
from kgbrain.cli.stores import AcceptDataLoss, engine_on, opened, opened_to_read
from kgbrain_model.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from kgbrain.engine import Engine


def import_(
    file: Annotated[
        Path, typer.Argument(help="TSV, CSV, JSON or RDF, gzipped or not, or a data folder.")
    ],
    columns: options.Columns = None,
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    accept_data_loss: AcceptDataLoss = False,
    json: Json = False,
) -> None:
    """Add a file's facts and labels to a store: all of them or none."""
    import orjson

    from kgbrain_model.formats import Columns
    from kgbrain_training.data.folder import read_graph

    contents = read_graph(file, Columns.parse(columns))
    with opened(data_dir, redis_url, accept_data_loss=accept_data_loss) as store:
        receipt = asyncio.run(engine_on(store).add_contents(contents))
    counts = {
        "facts": len(contents.statements),
        "repeats": contents.repeats,
        "labels": len(contents.labels),
        "created": len(receipt.created),
        "revision": receipt.revision,
    }
    if json:
        notes = {"left_out": contents.left_out, "near_twins": contents.near_twins}
        typer.echo(orjson.dumps(counts | notes))
        return
    summary = "imported {facts} facts and {labels} labels, {created} new names; revision {revision}"
    typer.echo(summary.format(**counts))
    for kind, count in ({"repeats": contents.repeats} | contents.left_out).items():
        if count:
            typer.echo(f"left out: {kind}: {count}")
    for twins in contents.near_twins:
        typer.echo(f"near twins, kept apart: {', '.join(map(repr, twins))}")


def export(
    data_dir: DataDir = None,
    redis_url: RedisUrl = None,
    out: Annotated[
        Path | None,
        option(
            "out", "A .jsonl, .csv or .tsv file, or .gz of one [default: JSON Lines to stdout]."
        ),
    ] = None,
    inferred: Annotated[
        float | None,
        option("inferred", "Also inferred facts from this probability up, marked as inferred."),
    ] = None,
) -> None:
    """Write a store's facts, denials, sightings and labels in a form that `import` reads back."""
    import gzip
    from contextlib import ExitStack
    from typing import BinaryIO, cast

    from kgbrain.files import output
    from kgbrain_model.formats.writers import format_of

    if inferred is not None and not 0 < inferred <= 1:
        raise InputError("--inferred is a probability: above 0, and at most 1")
    format = format_of(out.name) if out else "jsonl"
    with opened_to_read(data_dir, redis_url) as store, ExitStack() as stack:
        engine = engine_on(store)
        guesses = () if inferred is None else engine.inferred(_heads_shown(engine), inferred)
        stream = stack.enter_context(output(out))
        if out and out.suffix.lower() == ".gz":
            stream = cast(BinaryIO, stack.enter_context(gzip.open(stream, "wb", compresslevel=3)))
        facts, labels, revision = engine.export(stream, format, guesses)
    typer.echo(f"exported {facts} facts and {labels} labels at revision {revision}", err=True)


def _heads_shown(engine: "Engine") -> "Iterable[str]":
    from rich.console import Console
    from rich.progress import track

    heads = sorted(engine.replica.knowledge.entities)
    return track(heads, "inferring", console=Console(stderr=True))

"""`kgbrain import` and `kgbrain export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kgbrain.cli import options
from kgbrain.cli.options import DataDir, Json, RedisUrl, option
from kgbrain.cli.stores import AcceptDataLoss, opened, opened_to_read
from kgbrain_model.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from kgbrain.store.replica import Replica
    from kgbrain_model.facts import Statement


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

    from kgbrain.store.replica import Replica
    from kgbrain.store.writes import Write
    from kgbrain_model.formats import Columns
    from kgbrain_training.data.folder import read_graph

    contents = read_graph(file, Columns.parse(columns))
    with opened(data_dir, redis_url, accept_data_loss=accept_data_loss) as store:
        receipt = Replica(store).write_last(Write(contents.statements, labels=contents.labels))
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
    from kgbrain.store.replica import Replica
    from kgbrain_model.formats.writers import format_of, write_facts

    if inferred is not None and not 0 < inferred <= 1:
        raise InputError("--inferred is a probability: above 0, and at most 1")
    format = format_of(out.name) if out else "jsonl"
    with opened_to_read(data_dir, redis_url) as store:
        replica = Replica(store)
        guesses = () if inferred is None else _infer(replica, inferred)
    knowledge = replica.knowledge
    with ExitStack() as stack:
        stream = stack.enter_context(output(out))
        if out and out.suffix.lower() == ".gz":
            stream = cast(BinaryIO, stack.enter_context(gzip.open(stream, "wb", compresslevel=3)))
        write_facts(knowledge.statements(), knowledge.labels, stream, format, guesses)
    summary = f"exported {knowledge.record_count} facts and {len(knowledge.labels)} labels"
    typer.echo(f"{summary} at revision {knowledge.revision}", err=True)


def _infer(replica: "Replica", least: float) -> "Iterable[Statement]":
    from rich.console import Console
    from rich.progress import track

    from kgbrain.answering.inferred import inferred_facts
    from kgbrain.registry.versions import Registry
    from kgbrain_model.folder import load_model

    registry = Registry(replica.store)
    active = registry.active_id()
    if active is None:
        raise InputError("--inferred needs a model, and this store has none: `kgbrain retrain`")
    heads = track(sorted(replica.knowledge.entities), "inferring", console=Console(stderr=True))
    return inferred_facts(replica.knowledge, load_model(registry.path(active)), heads, least)

"""`kgbrain complete`."""

from pathlib import Path
from typing import Annotated

import typer

from kgbrain.cli.options import Json, option
from kgbrain_model.errors import InputError


def complete(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    head: Annotated[str, typer.Argument(help="An entity, or '?'.")],
    relation: str,
    tail: Annotated[str, typer.Argument(help="An entity, or '?'.")],
    k: Annotated[int, option("k", "At most this many answers.")] = 10,
    explain: Annotated[bool, option("explain", "Give reasons.")] = False,
    json: Json = False,
) -> None:
    """Answer one question from a model and its own facts, with no service."""
    import orjson
    from pydantic import ValidationError

    from kgbrain.engine import Engine
    from kgbrain.schemas.requests import Query, describe_faults
    from kgbrain.settings import AnswerSettings

    try:
        query = Query(head=head, relation=relation, tail=tail, k=k, explain=explain)
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None
    completion = Engine.complete_from_model(model, query, AnswerSettings.load())
    if json:
        typer.echo(orjson.dumps(completion))
        return
    for answer in completion.answers:
        origin = "known" if answer.known else answer.basis
        label = "" if answer.label == answer.entity else f"  ({_printable(answer.label)})"
        typer.echo(f"{answer.probability:.3f}  {origin:8}  {answer.entity}{label}")
        for evidence in answer.evidence:
            typer.echo(f"{'':17}{_printable(evidence.text)}")
    if not completion.confident:
        typer.echo("No answer is confident.", err=True)


def _printable(text: str) -> str:
    """Labels may hold control characters, which a terminal would obey."""
    return text if text.isprintable() else repr(text)

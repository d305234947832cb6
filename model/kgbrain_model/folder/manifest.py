"""A model folder's table of contents."""

from typing import Any

from pydantic import BaseModel

FORMAT = 1


class FuserFit(BaseModel):
    """What the fuser was fitted on, by this run or by an ancestor."""

    facts: int  # in the graph then
    questions: int  # the most held-out ones that its budget allowed


class Manifest(BaseModel):
    format: int = FORMAT
    id: str
    created_at: float
    parent: str | None  # the model that this one was warm-started from
    options: dict[str, Any]  # as the user gave them
    recipe: dict[str, Any]  # what they came to for this graph
    steps: int
    seconds: float
    device: str
    entities: int
    relations: int
    facts: int
    fuser: FuserFit
    quality: dict[str, float]  # on held-out facts
    curve: list[dict[str, float]]  # one entry for each validation during training
    checksums: dict[str, str] = {}  # SHA-256 by file name

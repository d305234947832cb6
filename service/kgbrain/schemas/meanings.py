"""What requests with patterns, and about relations, may hold."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema, model_validator

from kgbrain.schemas.patterns import WrittenTerm, is_variable, variables_of
from kgbrain.schemas.requests import (
    MAX_ITEMS,
    MAX_K,
    Body,
    Name,
    Probability,
    Revision,
    Text,
    examples,
)
from kgbrain_model.errors import InputError
from kgbrain_model.names import clean_id, excerpt

MAX_PATTERNS = 16  # in a rule or a query
MAX_DEFINITIONS = 1000  # rules or declarations in a write


def _clean_term(term: Any) -> WrittenTerm:
    try:
        match term:
            case "?":
                raise ValueError("a variable needs a name, such as '?x'")
            case str():
                return clean_id(term)
            case {"id": str(name), **others} if not others:
                return {"id": name} if is_variable(name := clean_id(name)) else name
    except InputError as error:
        raise ValueError(str(error)) from None
    raise ValueError('expected a name, a variable such as "?x", or {"id": name}')


def _has_both_slots(template: str) -> str:
    slots = re.findall(r"\{[^{}]*\}", template)
    if set(slots) != {"{head}", "{tail}"} or len(slots) > 4:
        raise ValueError("must hold {head} and {tail}, once or twice, and nothing else in braces")
    return template


def _have_distinct_ids(items: list[Any]) -> list[Any]:
    for id, count in Counter(item.id for item in items).most_common(1):
        if count > 1:
            raise ValueError(f"the id {excerpt(id)} is given twice")
    return items


_TERM_SCHEMA = {
    "anyOf": [
        {"type": "string", "description": "A name, or a variable if it begins with '?'."},
        {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    ]
}
Term = Annotated[WrittenTerm, PlainValidator(_clean_term), WithJsonSchema(_TERM_SCHEMA)]
Pattern = Annotated[list[Term], Field(min_length=3, max_length=3)]


class JoinedQuery(Body):
    """Several patterns that must all match."""

    model_config = examples(
        {"where": [["?x", "made_of", "glass"], ["?x", "found_in", "kitchen"]], "explain": True}
    )

    where: list[Pattern] = Field(min_length=1, max_length=MAX_PATTERNS)
    absent: list[Pattern] = Field(
        [], alias="not", max_length=MAX_PATTERNS, description="Patterns that must not match."
    )
    select: list[Name] | None = Field(
        None, max_length=3 * MAX_PATTERNS, description="By default, every variable of `where`."
    )
    guess: bool = Field(False, description="A link of `where` may be guessed.")
    k: int = Field(100, ge=1, le=MAX_ITEMS, description="At most this many results.")
    min_probability: Probability | None = None
    explain: bool = Field(False, description="Give each result the evidence for its links.")
    min_revision: Revision | None = None

    @model_validator(mode="after")
    def _selects_its_own_variables(self) -> Self:
        bound = variables_of(self.where)
        for name in self.select or ():
            if name not in bound:
                raise ValueError(f"select: {excerpt(name)} is not a variable of 'where'")
        if self.explain and self.k > MAX_K:
            raise ValueError(f"k: at most {MAX_K} results can be explained")
        return self


class NewRule(Body):
    """Whatever matches every pattern of `if` entails `then`, or denies it."""

    id: Name
    premises: list[Pattern] = Field(alias="if", min_length=1, max_length=MAX_PATTERNS)
    then: Pattern
    deny: bool = False

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        rule = f"the rule {excerpt(self.id)}"
        if is_variable(self.then[1]):
            raise ValueError(f"{rule} must name the relation that it concludes, not a variable")
        bound = variables_of(self.premises)
        for variable in variables_of([self.then]):
            if variable not in bound:
                raise ValueError(f"{rule} is unsafe: {excerpt(variable)} is not bound by its 'if'")
        return self

    @property
    def definition(self) -> dict[str, Any]:
        return {"if": self.premises, "then": self.then, "deny": self.deny}


class NewRules(Body):
    model_config = examples(
        {
            "rules": [
                {
                    "id": "room",
                    "if": [["?x", "located_at", "?p"], ["?p", "found_in", "?r"]],
                    "then": ["?x", "in_room", "?r"],
                }
            ]
        }
    )

    rules: Annotated[list[NewRule], AfterValidator(_have_distinct_ids)] = Field(
        max_length=MAX_DEFINITIONS, fail_fast=True
    )


class Declaration(Body):
    """A trait that is left out stays as it is. One that is null is no longer declared."""

    id: Name
    single_valued: bool | None = Field(None, description="A head has one tail.")
    changing: bool | None = Field(None, description="A later sighting overrules a statement.")
    inherit: bool | None = Field(None, description="Members take their class's answers.")
    guess: bool | None = Field(None, description="Answers may be guessed.")
    symmetric: bool | None = None
    transitive: bool | None = None
    inverse_of: Name | None = None
    says: Annotated[Text, AfterValidator(_has_both_slots)] | None = Field(
        None, description="How to say a fact aloud, such as '{head} is at {tail}'."
    )

    @property
    def definition(self) -> dict[str, Any]:
        return self.model_dump(exclude={"id"}, exclude_unset=True)


class Declarations(Body):
    model_config = examples(
        {"relations": [{"id": "located_at", "changing": True, "says": "{head} is at {tail}"}]}
    )

    relations: Annotated[list[Declaration], AfterValidator(_have_distinct_ids)] = Field(
        max_length=MAX_DEFINITIONS, fail_fast=True
    )

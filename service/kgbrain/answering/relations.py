"""Relations, with what is known of their meaning."""

from kgbrain.answering.brain import Brain
from kgbrain.answering.wording import template
from kgbrain.schemas.replies import Match, Relation
from kgbrain_model.names import fold

TRAITS = (
    "single_valued",
    "changing",
    "inherit",
    "guess",
    "symmetric",
    "transitive",
    "inverse_of",
    "says",
)


def search_relations(brain: Brain, text: str, limit: int) -> list[str]:
    """Those that only a rule, a declaration or an axiom names are found too."""
    spelling, stored = fold(text), brain.relations.search(text, limit)
    others = [
        id for id in brain.reasoning.rulebook.defined_relations if not brain.relations.exists(id)
    ]

    def remoteness(id: str) -> int:
        spellings = fold(id), fold(brain.label(id))
        return (
            (id != text) + (spelling not in spellings) + all(spelling not in s for s in spellings)
        )

    found = [*stored, *sorted(id for id in others if remoteness(id) < 3)]
    return found if len(found) == len(stored) else sorted(found, key=remoteness)[:limit]


def describe_relation(brain: Brain, match: Match) -> Relation:
    rulebook = brain.reasoning.rulebook
    traits = rulebook.traits(match.id)
    in_force = {trait: getattr(traits, trait) for trait in TRAITS}
    in_force["single_valued"] = rulebook.is_single_valued(match.id)
    in_force["says"] = template(brain, match.id)
    origins = {trait: traits.origins.get(trait, "default") for trait in TRAITS}
    if not traits.inverse_of and (inverses := rulebook.inverses(match.id)):
        in_force["inverse_of"], origins["inverse_of"] = inverses[0], "declared"  # by the other
    return Relation(**vars(match), **in_force, origins=origins)

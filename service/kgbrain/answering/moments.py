"""What is stored of a moment other than now.

A lasting statement holds at any moment, and a sighting from when it was made until it ended.
"""

import math
from collections.abc import Collection

import numpy as np

from kgbrain.answering.brain import Brain
from kgbrain.habits.trails import Trail, trail_of
from kgbrain.habits.whereabouts import has_several_tails
from kgbrain.knowledge import Knowledge, layers
from kgbrain.knowledge.layers import NO_ROW
from kgbrain.knowledge.recalling import Pattern, Period, named, recall
from kgbrain.reasoning.patterns import Proof
from kgbrain_model.facts import BELIEVED, Question, Statement, Triple

MOST_STAYED, MOST_LEFT = 200, 24  # of the things seen at one place, those that are asked about


def known_at(
    brain: Brain, question: Question, at: float, candidates: Collection[str] | None
) -> list[Statement]:
    """As `Knowledge.known`, and in its order."""
    found = statements_at(brain, question, at)
    known = (found[name] for name in found if candidates is None or name in candidates)
    return sorted((one for one in known if not one.denied), key=_merit, reverse=True)


def lookup_at(brain: Brain, triple: Triple, at: float | None) -> Statement | None:
    if at is None:
        return brain.knowledge.lookup(triple)
    return statements_at(brain, Question(*triple[:2]), at).get(triple[2])


def holds_at(brain: Brain, proof: Proof, at: float) -> bool:
    """Rules draw on what is stored now, so this must have held then too."""
    grounds = (brain.knowledge.lookup(ground.triple) for ground in proof.grounds())
    return all(_is_in_force(statement, at) for statement in grounds if statement)


def _merit(one: Statement) -> tuple[float, ...]:
    is_believed, is_sighting = one.confidence >= BELIEVED, one.expires_at is not None
    return one.denied, is_believed, is_sighting, one.confidence, one.updated_at or 0.0


def _is_in_force(statement: Statement, at: float) -> bool:
    return statement.expires_at is None or (statement.updated_at or 0) <= at < statement.expires_at


def statements_at(brain: Brain, question: Question, at: float | None) -> dict[str, Statement]:
    """By answer, denials too. `at` is in wall time, and None is now."""
    knowledge = brain.knowledge
    found = [
        one for one in _both_layers(knowledge, question) if at is None or _is_in_force(one, at)
    ]
    if at is not None and knowledge.timeline.to_store(at) < knowledge.now():
        subject, relation, inverse = question
        for head in heads_seen_with(knowledge, relation, subject, at) if inverse else [subject]:
            past = _sightings_at(brain, Question(head, relation), at)
            found += [one for one in past if not inverse or one.tail == subject]
    found.sort(key=_merit)
    return {one.head if question.inverse else one.tail: one for one in found}


def heads_seen_with(knowledge: Knowledge, relation: str, tail: str, at: float | None) -> list[str]:
    """Those that were there when they were last seen, and the latest of the others."""
    history, entities = knowledge.history, knowledge.vocabulary.entities
    if not history.has_entity(entities.get(tail)):
        return []
    rows = recall(
        knowledge, Pattern(None, relation, tail), Period(until=math.inf if at is None else at)
    )
    latest_first = np.argsort(-rows["last_seen"])
    rows = rows[latest_first[np.sort(np.unique(rows["head"][latest_first], return_index=True)[1])]]
    heads = rows["head"].astype(np.int64)
    moment = knowledge.now() if at is None else knowledge.timeline.to_store(at)
    stayed = (rows["last_seen"] >= history.latest(heads)) | (rows["expires_at"] > moment)
    return entities.ordered.take(np.append(heads[stayed][:MOST_STAYED], heads[~stayed][:MOST_LEFT]))


def _both_layers(knowledge: Knowledge, question: Question) -> list[Statement]:
    if (ids := knowledge.ids(question)) is None:
        return []
    edges, _ = layers.edges_of(knowledge.table, np.array(ids[:1]), ids[1], question.inverse)
    if not len(edges):
        return []
    rows = knowledge.stored_rows(
        edges[:, ::-1] ^ np.array([0, 1, 0]) if question.inverse else edges
    )
    places, layer = np.nonzero(rows != NO_ROW)
    return knowledge.stated(knowledge.vocabulary.decode(edges[places]), rows[places, layer])


def _sightings_at(brain: Brain, question: Question, at: float) -> list[Statement]:
    """From the history: those that had neither expired nor given way to a later one."""
    knowledge, ids = brain.knowledge, brain.knowledge.ids(question)
    if ids is None or not knowledge.history.has_entity(ids[0]):
        return []
    history, moment = knowledge.history, knowledge.timeline.to_store(at)
    since = history.retention.start(knowledge.now())
    rows = history.of(*ids, since)
    rows = rows[rows["first_seen"] <= moment]
    rows["last_seen"] = np.minimum(rows["last_seen"], moment)
    rows = rows.take(np.sort(np.unique(rows["tail"], return_index=True)[1]))  # each tail's latest
    stands = rows["expires_at"] > moment
    if stands.any() and has_one_tail(
        brain, question.relation, trail_of(history.chains, *ids, since, moment)
    ):
        is_seen = ~rows["denied"] & (rows["confidence"] >= BELIEVED)
        stands &= rows["denied"] | (rows["last_seen"] >= rows["last_seen"][is_seen].max(initial=0))
    return [interval.latest for interval in named(knowledge, rows[stands])]


def has_one_tail(brain: Brain, relation: str, trail: Trail) -> bool:
    """At a time: as the relation is declared, or else as this head has been seen."""
    traits = brain.reasoning.rulebook.traits(relation)
    if traits.origins["single_valued"] in ("declared", "ontology"):
        return bool(traits.single_valued)
    return not has_several_tails(trail)

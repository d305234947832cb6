"""Reasons, in the form that replies give them."""

from collections.abc import Sequence

from kgbrain.answering.brain import Brain
from kgbrain.schemas.replies import Evidence
from kgbrain_model.facts import Question, Statement
from kgbrain_model.inference.reasons import describe


def stored_evidence(brain: Brain, statement: Statement) -> Evidence:
    clause = brain.say(statement.triple)
    if statement.denied:
        return Evidence(
            [], statement.confidence, f"I was told it is false that {clause}.", "denied"
        )
    return Evidence([statement.triple], statement.confidence, f"I was told: {clause}.", "stored")


def inferred_evidence(
    brain: Brain, question: Question, answers: Sequence[tuple[str, float]]
) -> list[list[Evidence]]:
    """The reasons for each (entity, probability). Where there are none, one item says so."""
    explained = brain.predictor.explain(question, [entity for entity, _ in answers])
    evidence = []
    for (entity, probability), reasons in zip(answers, explained, strict=True):
        triple = question.answered_by(entity)
        cited = [
            Evidence(
                list(reason.facts),
                reason.confidence,
                describe(reason, triple, brain.spoken),
                reason.kind,
                reason.held,
                reason.cases,
            )
            for reason in reasons
        ]
        if not cited:
            text = f"No stored fact shows that {brain.say(triple)}: only the network speaks to it."
            cited.append(Evidence([], probability, text, "network"))
        evidence.append(cited)
    return evidence

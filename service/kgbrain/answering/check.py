"""A verdict on one statement."""

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import inferred_evidence, stored_evidence
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.schemas.replies import Check, Evidence, Verdict
from kgbrain.schemas.requests import Claim
from kgbrain_model.facts import CONFIDENT, Question, Triple


def check(brain: Brain, claim: Claim) -> Check:
    relation = resolve_relation(brain, claim.relation)
    head = resolve_entity(brain, claim.head, (relation, False))
    tail = resolve_entity(brain, claim.tail, (relation, True))
    return Check(
        *_judge(brain, (head, relation, tail)),
        query={"head": head, "relation": relation, "tail": tail},
        model=brain.model_id,
        revision=brain.knowledge.revision,
    )


def _judge(brain: Brain, triple: Triple) -> tuple[Verdict, float | None, list[Evidence]]:
    if statement := brain.knowledge.lookup(triple):
        evidence = [stored_evidence(brain, statement)]
        if statement.denied:
            return "denied", 0.0, evidence
        return "known", statement.confidence, evidence
    head, relation, tail = triple
    plausibility = brain.predictor.plausibility(triple)
    if plausibility is None:
        return "unknown", None, []
    (evidence,) = inferred_evidence(brain, Question(head, relation), [(tail, plausibility)])
    return "likely" if plausibility >= CONFIDENT else "unlikely", plausibility, evidence

"""A verdict on one statement, from the surest source that speaks to it."""

from dataclasses import dataclass, field

from kgbrain.answering.brain import Brain
from kgbrain.answering.evidence import (
    WORTH_A_REASON,
    conflict_evidence,
    evidence_against,
    example_evidence,
    guessed_evidence,
    moved_evidence,
    proof_evidence,
    rival_evidence,
    stored_evidence,
)
from kgbrain.answering.habit_evidence import habit_evidence
from kgbrain.answering.habits import Habits, habits_of
from kgbrain.answering.inference import is_firm, room_beside
from kgbrain.answering.moments import holds_at, lookup_at
from kgbrain.answering.resolve import resolve_entity, resolve_relation
from kgbrain.answering.untrained import is_only_a_name, untrained_guesses
from kgbrain.reasoning.instances import examples
from kgbrain.reasoning.patterns import Proof
from kgbrain.reasoning.reasoner import Reasoner
from kgbrain.schemas.replies import Basis, Check, Evidence, Verdict
from kgbrain.schemas.requests import Claim
from kgbrain_model.facts import CONFIDENT, Question, Statement, Triple

RARELY = 0.1  # under this, a habit of being elsewhere is a ground against a place


@dataclass
class _Finding:
    verdict: Verdict = "unknown"
    probability: float = 0.0
    plausibility: float | None = None
    basis: Basis | None = None
    evidence: list[Evidence] = field(default_factory=list)


def check(brain: Brain, claim: Claim) -> Check:
    relation = resolve_relation(brain, claim.relation)
    head = resolve_entity(brain, claim.head, (relation, False), or_word=claim.guess_unknown)
    tail = resolve_entity(brain, claim.tail, (relation, True), or_word=claim.guess_unknown)
    reasoner = brain.reasoning.reasoner()
    triple = head, relation, tail
    if statement := lookup_at(brain, triple, claim.at):
        finding = _stored(brain, reasoner, statement)
    else:
        finding = _inferred(brain, reasoner, triple, claim.at)
    if habits := habits_of(brain, Question(head, relation), claim.at):
        finding = _by_habit(finding, habits, tail)
    return Check(
        **vars(finding),
        query={"head": head, "relation": relation, "tail": tail},
        model=brain.model_id,
        revision=brain.knowledge.revision,
        truncated=reasoner.truncated,
    )


def _stored(brain: Brain, reasoner: Reasoner, statement: Statement) -> _Finding:
    conflicts = [conflict_evidence(brain, proof) for proof in reasoner.conflicts(statement)]
    evidence = [stored_evidence(brain, statement), *conflicts]
    if statement.denied:
        return _Finding("denied", 0.0, 0.0, "stored", evidence)
    if statement == brain.knowledge.lookup(statement.triple) and reasoner.is_overruled(
        statement.triple
    ):
        others = brain.knowledge.known(Question(statement.head, statement.relation))
        believed = (fact for fact in others if fact.confidence >= CONFIDENT)
        evidence.append(moved_evidence(brain, max(believed, key=lambda f: f.updated_at or 0.0)))
    return _Finding("known", statement.confidence, statement.confidence, "stored", evidence)


def _inferred(brain: Brain, reasoner: Reasoner, triple: Triple, at: float | None) -> _Finding:
    def holds(proof: Proof) -> bool:
        return at is None or holds_at(brain, proof, at)

    proof = next(filter(holds, filter(None, [reasoner.proof(triple)])), None)
    if proof and proof.probability >= CONFIDENT:
        return _entailed(brain, proof)
    denial = reasoner.denial(triple)
    if denial and denial.probability >= CONFIDENT:
        return _Finding("unlikely", 0.0, 0.0, "entailed", [proof_evidence(brain, denial)])
    example = examples(reasoner, Question(*triple[:2])).get(triple[2])
    if (
        example
        and example.is_momentary
        and example.proof.probability >= CONFIDENT
        and holds(example.proof)
    ):
        probability, evidence = example.proof.probability, example_evidence(brain, example.proof)
        return _Finding("likely", probability, probability, "entailed", [evidence])
    finding = _guessed(brain, reasoner, triple, 1 - denial.probability if denial else 1.0)
    if proof and (is_firm(proof) or proof.probability >= finding.probability):
        finding = _entailed(brain, proof)
    if (
        finding.probability < CONFIDENT
        and (rival := _deciding_rival(reasoner, triple))
        and holds(rival)
    ):
        finding.verdict, finding.basis = "unlikely", "entailed"
        finding.evidence = [rival_evidence(brain, triple, rival)]
    if denial and finding.verdict != "likely":
        finding.evidence.append(proof_evidence(brain, denial))
    return finding


def _by_habit(finding: _Finding, habits: Habits, tail: str) -> _Finding:
    """What is stored or firmly entailed stands. A guess has only the room that habits leave."""
    habit, best = habits.answers.get(tail), next(iter(habits.answers.values()), None)
    if finding.basis == "stored":
        if best and best.overrules and finding.verdict == "known":
            finding.evidence.append(habit_evidence(best))
        return finding
    if finding.basis == "entailed" and finding.verdict == "likely":
        return finding
    if finding.basis == "guess":
        finding.probability *= habits.room_for(tail)
        if finding.verdict == "likely" and finding.probability < CONFIDENT:
            finding.verdict, finding.evidence = "unknown", []
    is_ruled_out = finding.basis == "entailed" and finding.verdict == "unlikely"
    if habit and habit.probability > finding.probability:
        verdict: Verdict = "likely" if habit.probability >= CONFIDENT else "unknown"
        if verdict == "likely" or not is_ruled_out:
            evidence = [habit_evidence(habit)]
            finding = _Finding(verdict, habit.probability, habit.probability, "habit", evidence)
    is_elsewhere = habits.rooms and best and best.probability >= CONFIDENT
    if best and is_elsewhere and finding.verdict == "unknown" and finding.probability < RARELY:
        finding.verdict, finding.basis = "unlikely", "habit"
        finding.evidence = [habit_evidence(best)]
    return finding


def _entailed(brain: Brain, proof: Proof) -> _Finding:
    verdict: Verdict = "likely" if proof.probability >= CONFIDENT else "unknown"
    evidence = [proof_evidence(brain, proof)]
    return _Finding(verdict, proof.probability, proof.probability, "entailed", evidence)


def _deciding_rival(reasoner: Reasoner, triple: Triple) -> Proof | None:
    """What a thing only inherits decides nothing, unless the relation is said to have one tail."""
    rival = reasoner.rival(triple)
    if rival is None or rival.probability < CONFIDENT:
        return None
    is_inherited = rival.premises and rival.rule is None
    is_stated = reasoner.rulebook.traits(triple[1]).single_valued
    return rival if is_stated or not is_inherited else None


def _guessed(brain: Brain, reasoner: Reasoner, triple: Triple, room: float) -> _Finding:
    head, relation, tail = triple
    traits = reasoner.rulebook.traits(relation)
    room *= room_beside(reasoner, triple)
    if not traits.guess or reasoner.is_exhausted:  # then a denial may have been missed
        return _Finding()
    question, answer = Question(head, relation), tail
    if is_only_a_name(brain, tail):  # which no guess has for its answer
        question, answer = Question(tail, relation, True), head
    plausibility, probability, against = brain.predictor.judge(triple)
    if (untrained := untrained_guesses(brain, question)) is not None:
        id = brain.knowledge.vocabulary.entities.get(answer)
        probability = untrained[id].confidence if id in untrained else 0.0
    else:
        question, answer = Question(head, relation), tail
    if plausibility is None and not probability:
        return _Finding()
    finding = _Finding("unknown", probability * room, plausibility, "guess")
    may_have_many = traits.single_valued is False
    if finding.probability >= CONFIDENT:
        finding.verdict = "likely"
    elif against and (against.kind == "never" or not may_have_many):
        finding.verdict, finding.evidence = "unlikely", [evidence_against(brain, triple, against)]
        return finding
    if finding.probability >= WORTH_A_REASON:
        explained = guessed_evidence(brain, question, {answer: finding.probability})
        finding.evidence = explained[answer]
    return finding

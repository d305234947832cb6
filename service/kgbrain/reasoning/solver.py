"""Proves goals from rules, backwards and with tabling, so that recursion ends.

Each goal has a table of the best proof of each of its facts. A rule that needs a goal takes the
facts that the table has, and waits for the rest. A proof's probability is the product of its
premises', so a cycle never improves one.
"""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kgbrain.reasoning.budget import Budget, OutOfStepsError
from kgbrain.reasoning.inheritance import Inheritance
from kgbrain.reasoning.matcher import Match, matches
from kgbrain.reasoning.patterns import Goal, Pattern, Proof, Rule, Variable
from kgbrain.reasoning.rulebook import Rulebook
from kgbrain.reasoning.stored import StoredFacts, still_current
from kgbrain.reasoning.traits import Traits
from kgbrain_model.facts import BELIEVED, CONFIDENT, Triple

MAX_NESTED_DENIALS = 16  # denying rules whose premises other denying rules speak of
ENTAILED_SIZE = 10  # how many facts a goal is taken to have beside its stored ones


@dataclass
class _Table:
    goal: Goal
    proofs: dict[Triple, Proof] = field(default_factory=dict)
    waiting: list["_Waiting"] = field(default_factory=list)


class _Waiting(NamedTuple):
    """A rule's match that goes on with each new fact for `pattern`."""

    application: "_Application"
    pattern: Pattern
    match: Match


class Solver:
    """For one request. It never calls itself, only solvers that leave out more than it does.

    One that does not `inherit` tells what a thing has of its own. One that is `judging` a
    relation tells what rules deny of it, and so takes its facts as they are before any denial.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        budget: Budget,
        inherit: bool = True,
        judging: frozenset[str] = frozenset(),
    ) -> None:
        if len(judging) > MAX_NESTED_DENIALS:
            raise OutOfStepsError
        self.rulebook, self.budget = rulebook, budget
        self._knowledge = rulebook.knowledge
        self._inherit, self._judging = inherit and rulebook.has_classes, judging
        self._stored = StoredFacts(self._knowledge)
        self._entailing: dict[tuple[str, bool, bool], bool] = {}
        self._tables: dict[Goal, _Table] = {}
        self._judges: dict[str, Solver] = {}
        self._disregarded: tuple[str, str] | None = None  # a head and a relation
        self._unopened: list[_Table] = []
        self._news: deque[tuple[_Waiting, Proof]] = deque()

    @cached_property
    def inheritance(self) -> Inheritance:
        return Inheritance(Solver(self.rulebook, self.budget, False, self._judging), self)

    def solve(self, goal: Goal) -> Iterable[Proof]:
        """The goal's facts, stored and entailed."""
        self.budget.spend()
        if not self.entails(goal):
            return self.stored(goal)
        table = self._table(goal)
        while self._unopened or self._news:
            if self._unopened:
                self._open(self._unopened.pop())
                continue
            (application, pattern, match), proof = self._news.popleft()
            for extended in match.extended(pattern, [proof], self.budget):
                application.go_on(extended)
        return table.proofs.values()

    def found(self, goal: Goal) -> Collection[Proof]:
        """What has been proved of a goal so far."""
        return self._tables[goal].proofs.values() if goal in self._tables else ()

    def overruled(self, head: str, relation: str) -> list[Proof]:
        """What would be entailed of the head and relation, did the store not stand above it."""
        solver = Solver(self.rulebook, self.budget)
        solver._disregarded = head, relation
        return [proof for proof in solver.solve(Goal(head, relation, None)) if proof.premises]

    def denial(self, triple: Triple) -> Proof | None:
        """The strongest that a rule gives."""
        relation = triple[1]
        if relation in self._judging or not self.rulebook.denies(relation):
            return None
        if relation not in self._judges:
            judging = self._judging | {relation}
            self._judges[relation] = Solver(self.rulebook, self.budget, self._inherit, judging)
        return next(iter(self._judges[relation].solve(Goal(*triple, denied=True))), None)

    def traits(self, relation: str) -> Traits:
        """A denial may keep someone safe, so no trait that is only measured weakens its grounds."""
        return self.rulebook.traits(relation, measure=not self._judging)

    def entails(self, goal: Goal) -> bool:
        """Whether the goal may have more than its stored facts."""
        kind = goal.relation, goal.direct, goal.denied
        if kind not in self._entailing:
            has_rules = any(rule.serves(goal) for rule in self.rulebook.rules_for(goal))
            self._entailing[kind] = has_rules or self._inherits(goal)
        return self._entailing[kind]

    def stored(self, goal: Goal) -> Iterable[Proof]:
        """Those that match, but for what a later sighting has overruled."""
        facts, relation = self._stored.matching(goal), goal.relation
        traits = self.rulebook.traits(relation)
        if (
            not traits.changing
            or traits.single_valued is False
            or not self.traits(relation).changing
        ):
            return facts
        return still_current(self._knowledge, facts, self.rulebook.is_single_valued(relation))

    # A solver is the source of facts for a join that no rule waits on.

    def facts(self, goal: Goal, pattern: Pattern, match: Match) -> Iterable[Proof]:
        return self.solve(goal)

    def size(self, goal: Goal) -> float:
        head, relation, tail = goal[:3]
        if head is not None and tail is not None:
            return 0.5
        more = ENTAILED_SIZE if self.entails(goal) else 0
        if subject := head or tail:
            return self._stored.count((subject, relation, head is None)) + more
        return self.rulebook.census.counts(relation).facts + more * len(self._knowledge.entities)

    def relations(self, head: str | None, tail: str | None) -> Iterable[str]:
        stored: Iterable[str] = self._knowledge.relations
        if (subject := head or tail) and not self._inherit:
            about = self._knowledge.questions(subject)
            stored = (question.relation for question in about if question.inverse == (not head))
        return sorted({*stored, *self.rulebook.defined_relations})

    def subscribe(self, goal: Goal, waiting: _Waiting) -> Iterable[Proof]:
        """The goal's facts so far. `waiting` gets those that come later."""
        if not self.entails(goal):
            return self.stored(goal)
        table = self._table(goal)
        table.waiting.append(waiting)
        return list(table.proofs.values())

    def conclude(self, table: _Table, proof: Proof) -> None:
        """Keeps what a rule or a class gives, unless the store or a denial stands above it."""
        if not _is_better(proof, table):
            return
        if proof.denied:
            self._keep(table, proof)
        elif proof.triple[:2] == self._disregarded or not self._is_settled(proof.triple):
            denial = self.denial(proof.triple)
            if denial is None:
                self._keep(table, proof)
            elif denial.probability < CONFIDENT:
                probability = proof.probability * (1 - denial.probability)
                self._keep(table, proof._replace(probability=probability))

    def _is_settled(self, triple: Triple) -> bool:
        """Whether the store speaks of it, or gives its head the one tail that it may have."""
        head, relation, _ = triple
        if self.traits(relation).single_valued and self._stored.count((head, relation, False)):
            return True
        statement = self._knowledge.lookup(triple)
        if statement and self._judging:  # a faint sighting of peanuts must not make the jar safer
            return statement.denied or statement.confidence >= BELIEVED
        return statement is not None

    def _inherits(self, goal: Goal) -> bool:
        return self._inherit and not goal.denied and self.traits(goal.relation).inherit

    def _table(self, goal: Goal) -> _Table:
        if goal not in self._tables:
            self._tables[goal] = _Table(goal)
            self._unopened.append(self._tables[goal])
        return self._tables[goal]

    def _open(self, table: _Table) -> None:
        goal = table.goal
        if not goal.denied:
            for proof in self.stored(goal):
                self.budget.spend()
                self._keep(table, proof)
        for rule in self.rulebook.rules_for(goal):
            self.budget.spend()
            if match := _begin(rule, goal):
                _Application(self, rule, table).go_on(match)
        if self._inherits(goal):
            for proof in self.inheritance.facts(goal):
                self.conclude(table, proof)

    def _keep(self, table: _Table, proof: Proof) -> None:
        if _is_better(proof, table):
            table.proofs[proof.triple] = proof
            self.budget.spend(len(table.waiting))
            self._news.extend((waiting, proof) for waiting in table.waiting)


class _Application:
    """One rule at work for one table: the source of facts for the join of its premises."""

    def __init__(self, solver: Solver, rule: Rule, table: _Table) -> None:
        self._solver, self._rule, self._table = solver, rule, table
        self.budget = solver.budget

    def go_on(self, match: Match) -> None:
        rule = self._rule
        for whole in matches(self, match):
            head, relation, tail = (whole.value(term) or "" for term in rule.conclusion[:3])
            proof = Proof(
                (head, relation, tail), whole.probability, whole.proofs, rule.id, rule.deny
            )
            self._solver.conclude(self._table, proof)

    def facts(self, goal: Goal, pattern: Pattern, match: Match) -> Iterable[Proof]:
        return self._solver.subscribe(goal, _Waiting(self, pattern, match))

    def size(self, goal: Goal) -> float:
        return self._solver.size(goal)

    def relations(self, head: str | None, tail: str | None) -> Iterable[str]:
        return self._solver.relations(head, tail)


def _is_better(proof: Proof, table: _Table) -> bool:
    best = table.proofs.get(proof.triple)
    return best is None or proof.probability > best.probability


def _begin(rule: Rule, goal: Goal) -> Match | None:
    """The rule's premises with what the goal binds, if the rule can serve the goal."""
    if not rule.serves(goal):
        return None
    bindings: dict[Variable, str] = {}
    for term, name in ((rule.conclusion.head, goal.head), (rule.conclusion.tail, goal.tail)):
        if name is not None:
            value = term if isinstance(term, str) else bindings.setdefault(term, name)
            if value != name:
                return None
    premises = rule.premises
    if goal.direct and rule.shape == "mirror":
        premises = (premises[0]._replace(direct=True),)
    return Match(premises, bindings)

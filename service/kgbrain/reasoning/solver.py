"""Proves goals from rules, backwards and with tabling, so that recursion ends.

Each goal has a table of the best proof of each of its facts. A rule that needs a goal takes the
facts that the table has, and waits for the rest. A proof's probability is the product of its
premises', so a cycle never improves one.
"""

from collections import deque
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import islice

from kgbrain.reasoning.budget import Budget, OutOfStepsError
from kgbrain.reasoning.inheritance import Inheritance
from kgbrain.reasoning.matcher import Match
from kgbrain.reasoning.patterns import Goal, Pattern, Proof
from kgbrain.reasoning.rulebook import Rulebook
from kgbrain.reasoning.stored import StoredFacts, still_current
from kgbrain.reasoning.tables import Application, Table, Waiting, begin
from kgbrain.reasoning.traits import Traits
from kgbrain_model.facts import BELIEVED, CONFIDENT, Triple

MAX_NESTED_DENIALS = 16  # denying rules whose premises other denying rules speak of
ENTAILED_SIZE = 10  # how many facts a goal is taken to have beside its stored ones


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
        self.limits: dict[Goal, int] = {}  # on the facts that a goal inherits
        self.has_met_limit = False
        self._knowledge = rulebook.knowledge
        self._inherit, self._judging = inherit and rulebook.has_classes, judging
        self._stored = StoredFacts(self._knowledge)
        self._entailing: dict[tuple[str, bool, bool], bool] = {}
        self._tables: dict[Goal, Table] = {}
        self._judges: dict[str, Solver] = {}
        self._disregarded: tuple[str, str] | None = None  # a head and a relation
        self._unopened: list[Table] = []
        self._news: deque[tuple[Waiting, Proof]] = deque()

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

    def subscribe(self, goal: Goal, waiting: Waiting) -> Iterable[Proof]:
        """The goal's facts so far. `waiting` gets those that come later."""
        if not self.entails(goal):
            return self.stored(goal)
        table = self._table(goal)
        table.waiting.append(waiting)
        return list(table.proofs.values())

    def conclude(self, table: Table, proof: Proof) -> None:
        """Keeps what a rule or a class gives, unless the store or a denial stands above it."""
        if not table.is_improved_by(proof):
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

    def _table(self, goal: Goal) -> Table:
        if goal not in self._tables:
            self._tables[goal] = Table(goal)
            self._unopened.append(self._tables[goal])
        return self._tables[goal]

    def _open(self, table: Table) -> None:
        goal = table.goal
        if not goal.denied:
            for proof in self.stored(goal):
                self.budget.spend()
                self._keep(table, proof)
        for rule in self.rulebook.rules_for(goal):
            self.budget.spend()
            if match := begin(rule, goal):
                Application(self, rule, table).go_on(match)
        if self._inherits(goal):
            inherited = self.inheritance.facts(goal)
            for proof in islice(inherited, self.limits.get(goal)):
                self.conclude(table, proof)
            self.has_met_limit |= next(inherited, None) is not None

    def _keep(self, table: Table, proof: Proof) -> None:
        if table.is_improved_by(proof):
            table.proofs[proof.triple] = proof
            self.budget.spend(len(table.waiting))
            self._news.extend((waiting, proof) for waiting in table.waiting)

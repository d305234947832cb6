"""Any sequence of writes, expiry, compacting and restarts agrees with two dictionaries."""

import tempfile
import time
from itertools import product
from pathlib import Path
from types import SimpleNamespace

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from kgbrain.knowledge import feed
from kgbrain.knowledge.paging import Filter, page_of
from kgbrain.knowledge.recalling import whole_history
from kgbrain.knowledge.records import facts_of
from kgbrain.store import log, open_store, rewriting, snapshot
from kgbrain.store.clock import Clock
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.facts import Question, Statement

ENTITIES, RELATIONS = "abc", "rs"
triples = st.tuples(st.sampled_from("ab"), st.sampled_from(RELATIONS), st.sampled_from(ENTITIES))
sides = st.sampled_from([0, 1])


def is_denial(statement):
    return statement is not None and statement.denied


def holds(old, new):
    """Whether a stored denial holds against a new statement. Only the relation r changes."""
    if not is_denial(old):
        return False
    if new.expires_at is None:
        return new.confidence < old.confidence
    if new.relation == "r":
        return new.confidence < min(0.5, old.confidence)
    return new.confidence <= old.confidence


class Reference:
    def __init__(self):
        self.lasting, self.sightings = {}, {}

    def write(self, mode, statements):
        is_lasting = statements[0].expires_at is None
        own = self.lasting if is_lasting else self.sightings
        reached = [self.lasting, self.sightings] if is_lasting else [self.sightings]
        if mode in ("retract", "clear"):
            for layer in reached if mode == "retract" else (self.lasting, self.sightings):
                for triple in {s.triple for s in statements} & layer.keys():
                    if mode == "clear" or not layer[triple].denied:
                        del layer[triple]
            return
        if mode == "deny":
            own.update({s.triple: s._replace(denied=True) for s in statements})
            return
        layers = self.lasting, self.sightings
        heeded = [
            s for s in statements if not any(holds(layer.get(s.triple), s) for layer in layers)
        ]
        kept = {s.triple: s for s in statements if not holds(own.get(s.triple), s)}
        gone = [
            (layer, s.triple) for s in heeded for layer in layers if is_denial(layer.get(s.triple))
        ]
        for s in statements:
            seen = self.sightings.get(s.triple)
            is_outdated = (
                is_lasting and seen and not seen.denied and seen.confidence <= s.confidence
            )
            if is_outdated and not holds(own.get(s.triple), s):
                gone.append((self.sightings, s.triple))
        if mode == "replace":
            believed = self.believed()
            for layer, s in product(reached, heeded):
                gone += [
                    (layer, triple)
                    for triple, old in layer.items()
                    if triple[:2] == s.triple[:2] and not old.denied
                    if triple not in {one.triple for one in heeded}
                    if s.confidence >= 0.5
                    or (triple not in believed and not self.is_denied(triple))
                ]
        for layer, triple in gone:
            layer.pop(triple, None)
        own.update(kept)

    def is_denied(self, triple):
        return is_denial(self.lasting.get(triple)) or is_denial(self.sightings.get(triple))

    def expire(self, now):
        self.sightings = {t: s for t, s in self.sightings.items() if s.expires_at > now}

    def statements(self):
        return [*self.lasting.values(), *self.sightings.values()]

    def facts(self):
        denied = {s.triple for s in self.statements() if s.denied}
        firm = {t: s for t, s in self.lasting.items() if s.confidence >= 0.5}
        seen = {t: s for t, s in self.sightings.items() if s.confidence >= 0.5 or t not in firm}
        return [s for t, s in sorted((self.lasting | seen).items()) if t not in denied]

    def believed(self):
        strong = {s.triple for s in self.statements() if s.confidence >= 0.5}
        return strong & {s.triple for s in self.facts()}


class Machine(RuleBasedStateMachine):
    """Two replicas, each of which lags until it writes or is told to catch up."""

    def __init__(self, store, clock):
        super().__init__()
        self.store, self.clock, self.reference = store, clock, Reference()
        self.replicas, self.heard, self.heard_up_to = {}, {}, 0
        self.restart(0)
        self.restart(1)
        changing = {("relation", name): {"changing": name == "r"} for name in RELATIONS}
        self.replicas[0].write(Write(definitions=changing))

    @rule(side=sides)
    def restart(self, side):
        self.replicas[side] = Replica(self.store)

    @rule(
        side=sides,
        mode=st.sampled_from(["add", "replace", "retract", "deny", "clear"]),
        batch=st.lists(
            st.tuples(triples, st.sampled_from([1.0, 0.6, 0.2])), min_size=1, max_size=3
        ),
        ttl=st.sampled_from([None, None, 3, 20]),
    )
    def write(self, side, mode, batch, ttl):
        self.wait(0.125)
        now = self.clock.now
        statements = [Statement(*t, c, False, ttl and now + ttl, None, now) for t, c in batch]
        self.replicas[side].write(Write(statements, mode, create=True))
        self.reference.write(mode, statements)

    @rule(seconds=st.sampled_from([2, 10]))
    def wait(self, seconds):
        self.clock.now += seconds
        self.reference.expire(self.clock.now)

    @rule(side=sides)
    def catch_up(self, side):
        self.replicas[side].catch_up()

    @rule()
    def compact(self):
        rewriting.compact(self.store)
        size, head = Replica(self.store).knowledge.size, self.store.head()
        assert head.weight <= size + 4 * head.entries

    @rule(side=sides)
    def listen(self, side):
        """One who follows the changes, on any replica, comes to hold what the store holds."""
        self.replicas[side].catch_up()
        self.replicas[side].expire()
        self.replicas[side].write(Write())
        knowledge = self.replicas[side].knowledge
        assert knowledge.feed.start <= self.heard_up_to
        changes = knowledge.feed.after(self.heard_up_to)
        for triple, kind in zip(
            knowledge.vocabulary.decode(facts_of(changes)), changes["kind"], strict=True
        ):
            assert self.heard.pop(triple, None) != kind
            if kind not in (feed.REMOVED, feed.EXPIRED):
                self.heard[triple] = kind
        self.heard_up_to = knowledge.revision
        kinds = {s.triple: feed.DENIED for s in self.reference.statements()}
        kinds |= {s.triple: feed.ADDED_IN_DOUBT for s in self.reference.facts()}
        assert self.heard == kinds | dict.fromkeys(self.reference.believed(), feed.ADDED)

    @invariant()
    def replicas_at_the_head_agree_on_the_history(self):
        current = [one for one in self.replicas.values() if one.head == self.store.head()]
        assert len({frozenset(whole_history(one.knowledge)) for one in current}) <= 1

    @rule(side=sides)
    def tidy(self, side):
        self.replicas[side].tidy()

    @invariant()
    def replicas_at_the_head_agree_with_the_reference(self):
        for replica in self.replicas.values():
            if replica.head == self.store.head():
                replica.expire()
                self.check(replica.knowledge)

    def check(self, knowledge):
        stored, facts = self.reference.statements(), self.reference.facts()
        assert set(knowledge.statements()) == set(stored)
        assert sorted(knowledge.believed()) == sorted(self.reference.believed())
        assert (knowledge.counts.facts, page_of(knowledge, Filter(), 100)) == (
            len(facts),
            (facts, None),
        )
        assert set(knowledge.entities) == {name for s in stored for name in (s.head, s.tail)}
        assert set(knowledge.relations) == {s.relation for s in stored}
        for question in (Question(e, r, i) for e in ENTITIES for r in RELATIONS for i in (0, 1)):
            known = knowledge.known(question)
            asked = {question.answered_by(entity) for entity in ENTITIES}
            assert set(known) == {s for s in facts if s.triple in asked}
            order = [
                (s.confidence >= 0.5, bool(s.expires_at), s.confidence, s.updated_at) for s in known
            ]
            assert order == sorted(order, reverse=True)
            believed = {question.answered_by(entity) for entity in knowledge.answers(question)}
            assert believed == asked & self.reference.believed()

    def teardown(self):
        self.store.close()


def test_the_store_agrees_with_a_plain_reference(redis_url, request, tmp_path, monkeypatch):
    clock = SimpleNamespace(now=time.time() // 1)
    monkeypatch.setattr(Clock, "now", lambda _: clock.now)
    monkeypatch.setattr(Clock, "sync", lambda _, force=False: None)
    monkeypatch.setattr(snapshot, "FEWEST_ROWS", 25)
    monkeypatch.setattr("kgbrain.store.entries.ITEMS_AN_ENTRY", 2)
    for module in ("follower", "replica"):
        monkeypatch.setattr(f"kgbrain.store.{module}.IN_PLACE_WEIGHT", 12)
    monkeypatch.setattr(log, "PAGE_ENTRIES", 4)
    monkeypatch.setattr("kgbrain.knowledge.reading.HUB_ANSWERS", 2)

    def machine():
        if redis_url:
            request.getfixturevalue("shared_redis").client.flushall()
        return Machine(open_store(Path(tempfile.mkdtemp(dir=tmp_path)), redis_url), clock)

    quick = settings(
        max_examples=25,
        stateful_step_count=50,
        derandomize=True,
        phases=[Phase.generate],
        deadline=None,
        database=None,
    )
    run_state_machine_as_test(machine, settings=quick)

import math

import pytest

from kgbrain.store import log
from kgbrain.store.errors import UnknownNameError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Question
from kgbrain_model.graph.vocabulary import Vocabulary
from tests.service.processes import wait_until
from tests.service.store.writing import compact, fact, tails, write


def test_a_receipt_lists_only_new_names(replica):
    assert write(replica, "add", "mug in kitchen") == (1, ["mug", "in", "kitchen"], 1)
    assert write(replica, "add", "cup in kitchen", "cup in hall") == (2, ["cup", "hall"], 3)


def test_known_answers_come_as_sightings_then_by_confidence_then_newest(replica):
    write(replica, "add", "mug in doubtful", confidence=0.2)
    write(replica, "add", "mug in old")
    write(replica, "add", "mug in seen", ttl=600, confidence=0.6)
    write(replica, "add", "mug in new")
    assert tails(replica, "mug", "in") == ["seen", "new", "old", "doubtful"]
    assert replica.knowledge.excluded(Question("mug", "in")) == {"doubtful"}
    assert ("mug", "in", "doubtful") not in replica.knowledge.believed()


def test_replace_keeps_denials_and_every_tail_of_its_own_batch(replica):
    write(replica, "add", "mug in hall", "cup in hall")
    write(replica, "add", "mug in shed", ttl=600)
    write(replica, "deny", "mug in bath", create=True)
    write(replica, "replace", "mug in kitchen", "mug in sink")
    assert sorted(tails(replica, "mug", "in")) == ["kitchen", "sink"]
    assert tails(replica, "cup", "in") == ["hall"]
    assert replica.knowledge.lookup(("mug", "in", "bath")).denied


def test_a_denial_holds_against_what_is_less_sure(replica):
    write(replica, "add", "mug in bath")
    write(replica, "deny", "mug in bath")
    write(replica, "add", "mug in bath", ttl=600, confidence=0.9)
    assert write(replica, "add", "mug in bath", confidence=0.6).accepted == 0
    write(replica, "retract", "mug in bath")
    assert replica.knowledge.lookup(("mug", "in", "bath")).denied
    write(replica, "add", "mug in bath")
    assert tails(replica, "mug", "in") == ["bath"]


def test_clear_forgets_a_fact_with_its_sighting_and_its_denial(replica):
    write(replica, "add", "mug in bath", "mug in hall", ttl=600)
    write(replica, "deny", "mug in bath")
    write(replica, "clear", "mug in bath")
    assert [statement.tail for statement in replica.knowledge.statements()] == ["hall"]


def test_definitions_and_dropped_labels_outlast_compacting(replica, store):
    replica.write(Write(labels={"a": Label("A"), "b": Label("B")}))
    replica.write(Write(definitions={("relation", id): {"guess": False} for id in "xy"}))
    replica.write(Write(labels={"a": None}, definitions={("relation", "y"): None}))
    for _ in range(2):
        knowledge = Replica(store).knowledge
        assert (knowledge.labels, knowledge.definitions) == (
            {"b": Label("B")},
            {"relation": {"x": {"guess": False}}},
        )
        compact(replica)


def test_sightings_leave_lasting_knowledge_as_it_was(replica):
    write(replica, "add", "mug in kitchen", "mug in sink", source="owner")
    before = list(replica.knowledge.statements()), replica.head.changes
    write(replica, "replace", "mug in hall", ttl=0.2)
    write(replica, "add", "mug in kitchen", ttl=0.2, confidence=0.1)
    write(replica, "deny", "mug in sink", ttl=0.2)
    wait_until(lambda: replica.expire() or replica.knowledge.counts.statements == 2)
    assert (list(replica.knowledge.statements()), replica.head.changes) == before
    assert "hall" not in replica.knowledge.entities


def test_repeats_and_doubted_facts_are_not_changes(replica):
    write(replica, "add", "mug in kitchen", "mug in kitchen")
    write(replica, "replace", "mug in kitchen", confidence=0.9)
    write(replica, "add", "mug in hall", confidence=0.1)
    write(replica, "retract", "mug in hall")
    assert replica.head.changes == 1
    write(replica, "deny", "mug in kitchen")
    assert replica.head.changes == 2


@pytest.mark.parametrize(("mode", "create"), [("deny", None), ("retract", None), ("add", False)])
def test_a_correction_under_a_wrong_name_is_refused_whole(replica, store, mode, create):
    write(replica, "add", "mug in kitchen")
    with pytest.raises(UnknownNameError) as refusal:
        write(replica, mode, "mug in kitchen", "mug inn kitchen", create=create)
    assert (refusal.value.kind, refusal.value.name) == ("relation", "inn")
    assert store.head().revision == 1


def test_a_label_does_not_make_an_entity_a_relation(replica):
    write(replica, "add", "mug in kitchen")
    replica.write(Write(labels={name: Label(name.upper()) for name in ("in", "kitchen", "hall")}))
    for mistaken in ("mug kitchen hall", "mug in in"):
        with pytest.raises(UnknownNameError):
            write(replica, "deny", mistaken)
    assert write(replica, "deny", "mug in hall").created == []


def test_a_name_that_only_the_model_has_is_not_new(replica):
    denial = Write(
        [fact("mug in bath")], "deny", model_names=Vocabulary.of([("mug", "in", "bath")])
    )
    assert replica.write(denial).created == []


def test_a_retraction_of_a_last_fact_can_be_retried(replica):
    write(replica, "add", "mug in kitchen")
    assert write(replica, "retract", "mug in kitchen") == write(
        replica, "retract", "mug in kitchen"
    )


@pytest.mark.parametrize(
    "bad",
    [
        fact("a r b", confidence=math.nan),
        fact("a r b", ttl=math.inf),
    ],
)
def test_a_bad_statement_spoils_nothing(replica, store, bad):
    with pytest.raises(InputError):
        replica.write(Write([fact("mug in kitchen"), bad]))
    assert store.head().revision == replica.knowledge.counts.facts == 0


def test_a_late_retry_cannot_undo_a_correction_even_on_another_replica(replica, store):
    first = write(replica, "replace", "mug in hall", key="one")
    write(replica, "replace", "mug in kitchen", key="two")
    other = Replica(store)
    assert write(other, "replace", "mug in hall", key="one") == first
    assert tails(other, "mug", "in") == ["kitchen"]


def test_idempotency_keys_are_bounded_in_number_and_age(replica, monkeypatch):
    monkeypatch.setattr(log, "MAX_RECEIPTS", 2)
    receipts = {key: write(replica, "add", "mug in hall", key=key) for key in "abc"}
    assert write(replica, "add", "mug in hall", key="b") == receipts["b"]
    assert write(replica, "add", "mug in hall", key="a").revision == 4
    monkeypatch.setattr(log, "RECEIPT_SECONDS", 0)
    assert write(replica, "add", "mug in hall", key="c").revision == 5


def test_awkward_text_and_labels_survive_the_store(replica, store):
    statement = fact(
        '"厨房" a,b\\ [7]', source="line\nbreak\x00", confidence=0.1 + 0.2, updated_at=1.5
    )
    replica.write(Write([statement], labels={"[7]": Label("old")}))
    replica.write(Write(labels={"[7]": Label("seven\n", ("007", "😀"))}))
    knowledge = Replica(store).knowledge
    assert list(knowledge.statements()) == [statement]
    assert knowledge.labels == {"[7]": Label("seven\n", ("007", "😀"))}

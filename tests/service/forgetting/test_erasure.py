"""What an erasure reaches, in the test's own process."""

import shutil
from pathlib import Path

import pytest
import redis

from kgbrain.engine.backup import write_backup
from kgbrain.engine.model_swap import ModelSwap
from kgbrain.forgetting import Upkeep, finish, forget, steps
from kgbrain.forgetting.mentions import Mentions
from kgbrain.knowledge import Knowledge
from kgbrain.registry.control import read_control, runs_folder
from kgbrain.registry.versions import Registry, UnknownModelError
from kgbrain.settings import AnswerSettings
from kgbrain.store import open_store, snapshot
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Question
from tests.service.forgetting.person import (
    KEY,
    PERSON,
    PHONE,
    files_with_traces,
    model_of_the_person,
    tell_of_the_person,
)
from tests.service.processes import RedisServer, killed_at
from tests.service.retrain.copies import SMALL_MODEL
from tests.service.store.writing import fact, write

embedded_only = pytest.mark.parametrize("redis_url", ["sqlite"], indirect=True)
redis_only = pytest.mark.parametrize("redis_url", ["redis"], indirect=True)


@pytest.fixture(autouse=True)
def snapshots_of_any_size(monkeypatch):
    monkeypatch.setattr(snapshot, "FEWEST_ROWS", 0)


def test_no_byte_of_the_name_stays_and_nothing_else_goes(store, kept, redis_url):
    before = Replica(store).knowledge
    others = {one.triple for one in before.statements() if PERSON not in one.triple}
    model_of_the_person(store.data_dir / "models/unlisted")
    for litter in ("models/.partial-killed", ".restore/backup", ".partial-killed"):
        model_of_the_person(store.data_dir / litter / "model")
    model_of_the_person(runs_folder(store) / "failed/model")
    (store.data_dir / "snapshot.partial").write_text(PERSON)
    if redis_url:
        with redis.from_url(redis_url) as client:
            client.rpush("kgbrain:staged:dead", PERSON)
            client.save()
    holders = {file.rpartition("/")[2] for file in files_with_traces(kept)}
    assert {"snapshot", "dump.rdb" if redis_url else "store.sqlite-wal"} <= holders

    reply = forget(store, [PERSON])
    with (kept / "later.zip").open("wb") as stream:
        write_backup(store, stream)

    assert files_with_traces(kept) == []
    assert (reply.forgotten, reply.remains, reply.retraining) == ([PERSON], [], True)
    assert (reply.rules, reply.relabelled) == (["his", "for zebby"], ["thing5"])
    assert reply.facts == before.counts.statements - len(others)
    after = Replica(store).knowledge
    assert {one.triple for one in after.statements()} == others
    assert dict(after.labels) == {"thing5": Label("mug", ("beaker",))}
    assert [rule["then"] for rule in after.definitions["rule"].values()] == [["?p", "holds", "?x"]]
    assert after.definitions["relation"] == {"held_by": {"guess": False}}


def test_a_late_retry_of_a_write_does_not_bring_them_back(store):
    forget(store, [PERSON])
    replica = Replica(store)
    receipt = replica.write(Write([fact(f"{PERSON} has_phone {PHONE}")], idempotency_key=KEY))
    assert (receipt.accepted, receipt.created) == (1, [])
    assert PERSON not in replica.knowledge.entities


@embedded_only
def test_a_name_whose_facts_were_all_retracted_leaves_the_models(store, kept):
    replica = Replica(store)
    about = [one for one in replica.knowledge.statements() if PERSON in one.triple]
    replica.write(Write([one._replace(expires_at=None) for one in about], "clear"))
    assert forget(store, [PERSON]).forgotten == [PERSON]
    assert files_with_traces(kept) == []


@embedded_only
def test_a_stand_in_guesses_on_and_comes_with_the_new_knowledge(store):
    replica, question = Replica(store), Question("thing7", "found_in")
    swap = ModelSwap(replica, Registry(store), AnswerSettings())

    def guesses():
        return [guess.entity for guess in swap.brain.predictor.rank([question])[0].top(3)]

    before = guesses()
    forget(store, [PERSON])
    replica.catch_up()
    assert swap.brain.model.manifest.is_stand_in
    assert guesses()[0] == before[0]
    nameless = str(swap.brain.model.manifest.nameless[0])
    for text in ("zebulon", "Zebby", nameless, "\0"):
        assert all(id in replica.knowledge.entities for id in swap.brain.entities.search(text, 99))


@embedded_only
def test_no_earlier_model_comes_back(store, kept, tmp_path):
    registry = Registry(store)
    forget(store, [PERSON])
    (stand_in,) = registry.versions()
    assert (stand_in.stand_in, stand_in.active, stand_in.pinned) == (True, True, False)
    with pytest.raises(UnknownModelError):
        registry.activate("first")
    with pytest.raises(InputError, match="cannot be pinned"):
        registry.activate(stand_in.id)
    registry.adopt(tmp_path / "first")
    with pytest.raises(InputError, match="could bring them back"):
        registry.adopt(model_of_the_person(tmp_path / "third"))
    assert (registry.versions(), files_with_traces(kept)) == ([stand_in], [])


def test_a_visitor_who_was_only_seen_costs_no_model(kept):
    with open_store(kept, None) as store:
        Registry(store).adopt(SMALL_MODEL)
        models = Registry(store).versions()
        write(Replica(store), "add", f"{PERSON} found_in room1", ttl=600)
        reply = forget(store, [PERSON, "nobody"])
        assert (reply.forgotten, reply.unknown, reply.retraining) == ([PERSON], ["nobody"], False)
        assert (Registry(store).versions(), files_with_traces(kept)) == (models, [])


@embedded_only
@pytest.mark.parametrize(("name", "cause"), [("Zebby", PERSON), ("made_of", "is a relation")])
def test_only_the_id_of_an_entity_will_do(store, name, cause):
    before = store.head(), store.control()
    with pytest.raises(InputError, match=cause):
        forget(store, ["thing2", name])
    assert (store.head(), store.control()) == before


def test_a_name_counts_as_whole_words_and_only_if_nobody_shares_it():
    labels = {"ann": Label("Ann Lee", ("Mum", "guest", "小安")), "bo": Label("Bo", ("guest",))}
    facts = [fact("ann owns ann_mug"), fact("bo knows joanna")]
    mentions = Mentions(["ann"], Knowledge.of(facts, labels))
    assert all(map(mentions.are_in, ["ANN's", "from ann-lee", "mum's mug", "小安的杯子"]))
    assert not any(map(mentions.are_in, ["Joanna", "annual", "the guest", "Lee", None]))
    assert mentions.namesakes(["ann", "ann_mug", "joanna"]) == ["ann_mug"]


@pytest.mark.parametrize("step", ["retire_models", "erase_records", "new_stamp", "scrub", "sweep"])
def test_whoever_opens_the_store_next_finishes_after_a_kill(store, kept, redis_url, step):
    if step == "new_stamp":  # its first call makes the salt, and its second follows the new log
        steps.update_control(store, lambda now: setattr(now, "erasure", steps.Erasure(salt="s")))
    store.close()
    killed_at(steps, step, lambda: forget(open_store(store.data_dir, redis_url), [PERSON]))
    with open_store(store.data_dir, redis_url) as again:
        assert "zebulon" not in again.control()
        assert files_with_traces(kept)
        finish(again)
        control = read_control(again)
    assert files_with_traces(kept) == []
    assert control.versions[control.active].stand_in
    assert (control.requested, control.erasure.salt, control.erasure.digests) == (True, "", [])


@redis_only
def test_another_host_clears_its_own_folder(store, kept, redis_url, tmp_path):
    with open_store(kept / "other", redis_url) as other:
        Registry(other).adopt(tmp_path / "first")
        Replica(other)
        forget(store, [PERSON])
        assert {"snapshot", "models"} <= {
            file.removeprefix(f"{other.data_dir}/").split("/")[0]
            for file in files_with_traces(kept)
        }
        Upkeep(other).attend()
    assert files_with_traces(kept) == []


@redis_only
def test_a_full_redis_forgets(store, kept, redis_url):
    with redis.from_url(redis_url) as client:
        client.config_set("maxmemory", 1)
    assert (forget(store, [PERSON]).remains, files_with_traces(kept)) == ([], [])


@pytest.mark.parametrize("barred", ["bgrewriteaof", "@dangerous"])
def test_the_reply_says_what_redis_does_not_allow(kept, barred):
    with RedisServer(kept / "redis") as server, open_store(kept / "data", server.url) as store:
        tell_of_the_person(store)
        server.client.execute_command("ACL", "SETUSER", "default", f"-{barred}")
        (sentence,) = forget(store, [PERSON]).remains
        assert "BGREWRITEAOF" in sentence
        assert PERSON not in Replica(store).knowledge.entities
    assert [file.endswith(".aof") for file in files_with_traces(kept)] == [True]


def test_a_store_of_format_1_forgets(kept):
    kept.mkdir()
    shutil.copy(Path(__file__).parents[1] / "store/fixtures/sqlite-1.db", kept / "store.sqlite")
    assert b"mug" in (kept / "store.sqlite").read_bytes()
    with open_store(kept, None) as store:
        assert forget(store, ["mug"]).facts
        assert not any(b"mug" in file.read_bytes() for file in kept.iterdir() if file.is_file())


def test_the_last_entity_can_be_forgotten(kept):
    with open_store(kept, None) as store:
        write(Replica(store), "add", f"{PERSON} has_phone {PHONE}")
        forget(store, [PERSON])
        replica = Replica(store)
        assert (replica.knowledge.size, files_with_traces(kept)) == (0, [])
        assert write(replica, "add", "mug in sink").revision == 3

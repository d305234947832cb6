import json

import pytest

from kgbrain.registry.status import retrain_status
from kgbrain.registry.versions import Registry, UnknownModelError
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.errors import InputError, ModelFolderError
from kgbrain_model.folder import load_model
from tests.service.processes import run_kgbrain
from tests.service.retrain.copies import SMALL_MODEL, on_disk, renamed_copy, truncate
from tests.service.store.writing import write


def test_a_model_seeds_an_empty_store_and_leaves_nothing_to_learn(registry, store, household_model):
    model, knowledge = load_model(household_model), Replica(store).knowledge
    assert registry.active_id() == model.manifest.id
    assert (set(knowledge.believed()), knowledge.labels) == (set(model.facts()), model.labels)
    assert retrain_status(store).pending_changes == 0


def test_a_store_that_was_written_to_is_not_seeded(store, household_model):
    write(Replica(store), "add", "mug found_in kitchen")
    Registry(store).adopt(household_model)
    assert Replica(store).knowledge.counts.facts == 1
    assert Registry(store).active_id() is not None


def test_a_model_of_another_graph_is_refused(store):
    write(Replica(store), "add", "aspirin treats headache")
    registry = Registry(store)
    with pytest.raises(InputError, match="shares no relation"):
        registry.adopt(SMALL_MODEL)
    assert (registry.versions(), registry.on_disk()) == ([], [])


def test_a_rollback_to_a_model_of_another_graph_is_refused(store):
    registry = Registry(store)
    registry.adopt(SMALL_MODEL)
    replica = Replica(store)
    replica.write(Write(replica.knowledge.statements(), "clear"))
    write(replica, "add", "aspirin treats headache")
    with pytest.raises(InputError, match="shares no relation"):
        registry.activate(registry.active_id())


def test_a_model_is_activated_only_on_first_sight(registry, household_model, tmp_path):
    first = registry.active_id()
    registry.adopt(renamed_copy(household_model, tmp_path / "second"))
    registry.adopt(household_model)
    assert registry.active_id() == "second"
    registry.prune(1)
    registry.adopt(household_model)
    assert [version.id for version in registry.versions()] == ["second"]
    assert not registry.path(first).exists()


def test_serving_a_model_again_repairs_the_stores_copy(registry, household_model):
    truncate(registry.path(registry.active_id()))
    registry.adopt(household_model)
    assert load_model(registry.path(registry.active_id())).facts()


def test_a_damaged_or_unknown_model_is_never_activated(registry, household_model, tmp_path):
    first = registry.active_id()
    registry.adopt(renamed_copy(household_model, tmp_path / "second"))
    truncate(registry.path(first))
    truncate(renamed_copy(household_model, tmp_path / "third"))
    with pytest.raises(ModelFolderError, match="checksum"):
        registry.activate(first)
    with pytest.raises(ModelFolderError, match="checksum"):
        registry.adopt(tmp_path / "third")
    with pytest.raises(UnknownModelError):
        registry.activate("../../third")
    assert registry.active_id() == "second"


@pytest.mark.parametrize("id", ["", "..", "my model"])
def test_an_id_that_cannot_name_a_folder_is_refused(registry, household_model, tmp_path, id):
    serving = registry.active_id()
    with pytest.raises(ModelFolderError, match="cannot name a folder"):
        registry.adopt(renamed_copy(household_model, tmp_path / "edited", id))
    assert on_disk(registry) == [serving]


def test_the_copy_of_a_read_only_model_can_be_pruned(registry, household_model, tmp_path):
    source = renamed_copy(household_model, tmp_path / "second")
    source.chmod(0o555)
    registry.adopt(source)
    source.chmod(0o755)
    assert registry.path("second").stat().st_mode & 0o200


def test_a_copy_that_was_cut_short_goes_with_the_next(registry, household_model):
    renamed_copy(household_model, registry.path(".partial-killed") / "half")
    registry.adopt(household_model)
    assert on_disk(registry) == [registry.active_id()]


def test_a_rollback_is_pinned_against_pruning_and_promotion(
    registry, store, household_model, tmp_path
):
    first, options = registry.active_id(), ("--data-dir", store.data_dir)
    for name in ("second", "third"):
        registry.adopt(renamed_copy(household_model, tmp_path / name))
    run_kgbrain("models", "activate", first, *options, check=True)
    registry.prune(1)
    write(Replica(store), "add", "mug7 made_of ceramic")
    run = run_kgbrain("retrain", *options, "--json", check=True)
    assert json.loads(run.stdout)["outcome"] == "rejected"
    _, newest, oldest = run_kgbrain("models", *options).stdout.splitlines()
    assert newest.startswith("third ")
    assert oldest.startswith(first)
    assert oldest.endswith("active, pinned")

    assert run_kgbrain("models", *options, "unpin").returncode == 1
    run_kgbrain("models", "unpin", *options, check=True)
    listed = json.loads(run_kgbrain("models", *options, "--json").stdout)["models"]
    assert [(one["active"], one["pinned"]) for one in listed] == [(False, False), (True, False)]
    assert retrain_status(store).pending_changes == 1

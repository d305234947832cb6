import os
import signal
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from kgbrain_model.folder import SCORER, WEIGHTS
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_training import presets
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.embeddings import models
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from kgbrain_training.recipe import GraphSize, recipe_for
from tests.graphs import homes

FACTS = homes(objects=30)
STAGES = presets.gi_kbgat(270_000, True, None).stages
# Between them, these have every loss.
NETWORKS = [("lsa-gat-paper", None), ("gi-kbgat-paper", None), ("gi-kbgat-paper", "convkb")]


@pytest.fixture
def narrow(monkeypatch):
    """The presets with small networks and batches, and all else as it is."""
    for name, preset in presets.PAPERS.items():

        def small(*graph, preset=preset):
            shape, stages = preset(*graph)
            stages = tuple(replace(stage, batch=min(stage.batch, 32)) for stage in stages)
            return presets.Paper(replace(shape, width=16, channels=4), stages)

        monkeypatch.setitem(presets.PAPERS, name, small)


def trainer_for(data, preset, decoder=None, opening=(2, 2)):
    torch.manual_seed(0)
    training_set = prepare(data, None)
    recipe = recipe_for(TrainOptions(preset=preset, decoder=decoder), training_set.size)
    trainer = Trainer(training_set, recipe, 0, torch.device("cpu"))
    trainer.follow(Schedule(opening[: len(recipe.stages[1:])]))
    return trainer


def weights_after(trainer, steps):
    for _ in range(steps):
        trainer.step()
    return {name: tensor.clone() for name, tensor in trainer.models.named_parameters()}


def run(out, on_progress=None, warm_start=None, **options):
    chosen = TrainOptions(device="cpu", **options)
    return train(TrainingData(FACTS), out, chosen, on_progress=on_progress, warm_start=warm_start)


def learned(manifest):
    return [manifest.checksums[name] for name in (WEIGHTS, SCORER)]


def test_the_mean_degree_chooses_between_a_papers_two_settings():
    def settings(size):
        recipe = recipe_for(TrainOptions(preset="lsa-gat-paper"), size)
        return recipe.architecture.width, recipe.stages[0].rate, recipe.stages[0].margin

    assert settings(GraphSize(14_000, 474, 270_000)) == (100, 1e-3, 1)
    assert settings(GraphSize(40_000, 22, 87_000)) == (50, 5e-4, 5)


def test_any_step_count_that_a_timed_run_may_reach_gives_its_schedule():
    *shortened, whole = Schedule.ever_longer(STAGES, 64)
    for timed, longer in pairwise([*shortened, whole]):
        for steps in (timed.least, (timed.least + timed.most) // 2, timed.most):
            assert Schedule.of(STAGES, steps) == timed
        assert sum(timed.opening) < timed.least
        assert timed.most + 1 == longer.least <= 1.125 * timed.least  # little time is left unused
    assert whole.opening == (3000, 3000)
    assert whole.steps_by_stage(2990, 7000) == [10, 3000, 1000]


@pytest.mark.usefixtures("narrow")
def test_each_of_the_two_steps_trains_its_own_part_after_the_transe_start():
    trainer = trainer_for(TrainingData(FACTS), "gi-kbgat-paper")
    before, changed = weights_after(trainer, 0), []
    for _ in range(3):
        after = weights_after(trainer, 2)
        names = [name for name in after if not after[name].equal(before[name])]
        changed.append({".".join(name.split(".")[:2]) for name in names})
        before = after
    tables = {f"{a}.{b}" for a in ("network", "complex") for b in ("entities", "relations")}
    assert changed == [tables, tables | {"network.encoder"}, tables | {"network.decoder"}]


@pytest.mark.usefixtures("narrow")
def test_complex_rests_while_the_decoder_trains_if_the_opening_was_enough(monkeypatch):
    monkeypatch.setattr("kgbrain_training.embeddings.trainer.ENOUGH_COMPLEX_EPOCHS", 0.1)
    trainer = trainer_for(TrainingData(FACTS), "gi-kbgat-paper")
    before, opened, after = (weights_after(trainer, steps) for steps in (3, 1, 2))
    assert not opened["complex.entities"].equal(before["complex.entities"])
    assert after["complex.entities"].equal(opened["complex.entities"])
    assert not after["network.entities"].equal(opened["network.entities"])


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize(("preset", "decoder"), NETWORKS)
def test_validation_facts_do_not_change_the_steps(preset, decoder):
    known, valid = FACTS[:-20], [(head, "found_in", "room1") for head, _, _ in FACTS[20:90]]
    one, other = (
        weights_after(trainer_for(TrainingData(known, valid=part), preset, decoder), 6)
        for part in (valid[:30], valid[30:])
    )
    torch.testing.assert_close(one, other, rtol=0, atol=0)


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize(("preset", "decoder"), NETWORKS)
def test_denied_facts_train_as_negatives(preset, decoder):
    tempting = [fact for fact in FACTS if fact[1] == "found_in"][::3]
    known = [fact for fact in FACTS if fact not in tempting]
    denied = TrainingData(known, denied=tempting)
    subject, relation, answer = torch.from_numpy(prepare(denied, None).denied).T

    def likelihood(data):
        trainer = trainer_for(data, preset, decoder)
        weights_after(trainer, 80)
        network = trainer.models.network.eval()
        entities, relation_vectors = trainer.loss_function._tables(torch.empty(0, dtype=torch.long))
        scores = network.decoder(entities[subject], relation_vectors[relation], entities)
        return -functional.cross_entropy(scores, answer)

    assert likelihood(denied) < likelihood(TrainingData(known))


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("preset", presets.PAPERS)
@pytest.mark.slow
def test_a_timed_run_is_reproduced_by_its_steps_even_across_a_ctrl_c(preset, tmp_path):
    def interrupt(progress):
        if progress.stage == "network":
            os.kill(os.getpid(), signal.SIGINT)

    timed = run(tmp_path / "timed", preset=preset, minutes=0.12)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "again", interrupt, preset=preset, steps=timed.steps)
    again = run(tmp_path / "again", preset=preset, steps=timed.steps, resume=True)
    assert learned(again) == learned(timed)


@pytest.mark.usefixtures("narrow", "brief_fuser")
def test_a_warm_start_goes_straight_to_the_second_step(tmp_path):
    parent = run(tmp_path / "parent", preset="gi-kbgat-paper", steps=100)
    child = run(tmp_path / "child", None, tmp_path / "parent", preset="gi-kbgat-paper", steps=1)
    assert child.parent == parent.id
    before, after = (load_file(tmp_path / name / WEIGHTS) for name in ("parent", "child"))
    for name in (name for name in before if name.startswith("network.e")):
        moved = (after[name] - before[name]).abs().max()
        assert moved == 0 if "encoder" in name else 0 < moved < 0.01


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("stop", [1, 4, 12])
def test_a_restored_trainer_goes_on_as_it_would_have_in_any_stage(stop):
    unbroken, broken, restored = (
        trainer_for(TrainingData(FACTS), "gi-kbgat-paper", opening=(2, 8)) for _ in range(3)
    )
    torch.manual_seed(1)
    expected = weights_after(unbroken, 15)
    torch.manual_seed(1)
    weights_after(broken, stop)
    restored.restore(broken.state())
    torch.testing.assert_close(weights_after(restored, 15 - stop), expected, rtol=0, atol=0)


class Operations(TorchDispatchMode):
    """Notes those that would make a GPU wait for the host."""

    WAITING = frozenset({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape})

    def __init__(self):
        super().__init__()
        self.waiting = set()

    def __torch_dispatch__(self, operation, _, arguments=(), settings=None):
        by_numbers = operation is torch.ops.aten.index.Tensor and all(
            index is None or index.dtype == torch.long for index in arguments[1]
        )
        if self.WAITING.intersection(operation.tags) and not by_numbers:
            self.waiting.add(operation)
        return operation(*arguments, **settings or {})


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize("preset", ["fast", *presets.PAPERS])
@pytest.mark.parametrize("decoder", DECODERS)
def test_a_loss_needs_no_values_on_the_host(preset, decoder, monkeypatch):
    monkeypatch.setattr(models, "compact", lambda structures: (None, structures))  # as on a GPU
    training_set = prepare(TrainingData(FACTS, denied=[("thing1", "found_in", "box1")]), None)
    options = TrainOptions(preset=preset, encoder="lsa-gat", decoder=decoder)
    trainer = Trainer(training_set, recipe_for(options, training_set.size), 0, torch.device("cpu"))
    for opening in [(1, 1), (0, 1), (0, 0)] if preset == "gi-kbgat-paper" else [()]:
        trainer.follow(Schedule(opening))
        with Operations() as operations:
            trainer.loss_function(torch.arange(trainer.recipe.batch)).backward()
        assert not operations.waiting

"""What every encoder and decoder must do. A new one joins by being registered."""

import copy
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain_model.errors import InputError
from kgbrain_model.folder import RERANKER, WEIGHTS, load_model
from kgbrain_model.inference.runtime import Scorer
from kgbrain_model.networks.complex import rotate
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_model.networks.encoders import ENCODERS
from kgbrain_training import recipe
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.embeddings.models import encode_all
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.validation import Validator
from kgbrain_training.export.onnx_graphs import export_network
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from kgbrain_training.recipe import check_names, recipe_for
from tests.graphs import homes
from tests.service.server import Server

FACTS = homes(objects=40)
NEW_FACTS = [("crate", "stored_in", "box3"), ("crate", "kind", "kind1"), ("crate", "on", "box2")]
TRAINING_SET = prepare(TrainingData(FACTS), None)
CHANCE = np.mean(1 / np.arange(1, TRAINING_SET.size.entities + 1))
CPU = torch.device("cpu")
# The two meet only in training and export. For what follows, each of them is in one pair at least.
SERVED = list(islice(zip(cycle(ENCODERS), cycle(DECODERS)), max(len(ENCODERS), len(DECODERS))))
OTHERS = [pair for pair in product(ENCODERS, DECODERS) if pair not in SERVED]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with (
        Server("--data-dir", folder, "--no-retrain", log=folder / "serve.log") as server,
        open_store(folder, None) as store,
    ):
        server.tell(*FACTS, *NEW_FACTS)
        yield server, Registry(store)


def reranks(decoder):
    return issubclass(DECODERS[decoder], TripleDecoder)


def options_for(encoder, decoder):
    steps = 150 if encoder == "none" or reranks(decoder) else 40  # these are slow to start
    return TrainOptions(encoder=encoder, decoder=decoder, steps=steps, device="cpu")


def trainer_for(options):
    torch.manual_seed(options.seed)
    return Trainer(TRAINING_SET, recipe_for(options, TRAINING_SET.size), options.seed, CPU)


def encoded_by(trainer):
    return encode_all(trainer.average.network, trainer.sampler, trainer.recipe.full_fan_out)


def check_export(path, trainer):
    """ONNX Runtime gives the scores that torch gives."""
    subjects, relations, scorer = np.arange(20), np.arange(20) % 10, Scorer(path)
    entities, relation_vectors = encoded_by(trainer)
    decoder = trainer.average.network.decoder
    scores = decoder(entities[subjects], relation_vectors[relations], entities).numpy()
    np.testing.assert_allclose(scorer.score_all(subjects, relations), scores, 1e-3, 1e-3)
    assert (path / RERANKER).exists() == isinstance(decoder, TripleDecoder)
    if isinstance(decoder, TripleDecoder):
        lists = np.arange(60).reshape(20, 3) % 41
        expected = np.take_along_axis(scores, lists, 1)
        np.testing.assert_allclose(scorer.rerank(subjects, relations, lists), expected, 1e-3, 1e-3)


@pytest.mark.parametrize(("encoder", "decoder"), OTHERS)
def test_a_network_trains_and_exports(encoder, decoder, tmp_path):
    options = options_for(encoder, decoder)
    trainer = trainer_for(options)
    for _ in range(options.steps):
        trainer.step()
    assert Validator(TRAINING_SET)(trainer)["network"] > 1.5 * CHANCE
    models = trainer.average
    export_network(tmp_path, models.network, *encoded_by(trainer), models.complex)
    check_export(tmp_path, trainer)


@pytest.mark.parametrize(("encoder", "decoder"), SERVED)
@pytest.mark.usefixtures("brief_fuser")
def test_a_network_trains_exports_retrains_and_serves(encoder, decoder, service, tmp_path):
    first, second, options = tmp_path / "first", tmp_path / "second", options_for(encoder, decoder)
    parent = train(TrainingData(FACTS), first, options)
    assert (RERANKER in parent.checksums) == reranks(decoder)
    assert parent.quality["network_mrr"] > 1.5 * CHANCE

    trainer, saved = trainer_for(options), load_file(first / WEIGHTS)
    network = trainer.average.network
    network.load_state_dict({name: saved[f"network.{name}"] for name in network.state_dict()})
    check_export(first, trainer)

    briefly = options.model_copy(update={"steps": 2})
    child = train(TrainingData(FACTS + NEW_FACTS), second, briefly, warm_start=first)
    assert child.parent == parent.id
    assert child.quality["network_mrr"] > 1.5 * CHANCE
    assert load_model(second).vocabulary.covers(NEW_FACTS[0])

    server, registry = service
    registry.adopt(second)
    server.post(f"/models/{child.id}/activate")
    reply = server.post("/complete", head="crate", relation="found_in", k=10)
    assert reply["model"] == child.id
    assert "room3" in [answer["entity"] for answer in reply["answers"]]


@pytest.mark.usefixtures("brief_fuser")
def test_without_the_network_complex_gives_the_scores(tmp_path):
    train(TrainingData(FACTS), tmp_path / "model", TrainOptions(ablate=["network"], steps=40))
    saved, first = load_file(tmp_path / "model" / WEIGHTS), np.zeros(1, np.int64)
    entities, relations = saved["complex.entities"], saved["complex.relations"]
    expected = rotate(entities[:1], relations[:1]) @ entities.T
    scores = Scorer(tmp_path / "model").score_all(first, first)
    np.testing.assert_allclose(scores, expected, 1e-3, 1e-3)


def test_a_large_graphs_network_learns_and_resumes_with_muon(monkeypatch):
    monkeypatch.setattr(recipe, "LARGE", 0)
    settings = replace(recipe_for(TrainOptions(), TRAINING_SET.size), batch=16, negatives=16)
    torch.manual_seed(0)
    first, second = (Trainer(TRAINING_SET, settings, 0, CPU) for _ in range(2))
    assert first.matrices.state
    for _ in range(40):
        first.step()
    assert Validator(TRAINING_SET)(first)["network"] > 1.5 * CHANCE
    state = copy.deepcopy(first.state())
    first.step()
    second.restore(state)
    second.step()
    torch.testing.assert_close(first.models.state_dict(), second.models.state_dict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ablate": ["network", "gate"]}, "no other part"),
        ({"ablate": ["cycles"]}, "gi-kbgat has no part 'cycles'.*gate, relation-update"),
        ({"ablate": ["gate"], "preset": "lsa-gat-paper"}, "lsa-gat has no part 'gate'"),
        ({"ablate": ["stars"], "encoder": "kbgat"}, "kbgat has no part 'stars'.*it has none"),
        ({"ablate": ["stars", "cycles", "triangles"], "encoder": "lsa-gat"}, "--encoder none"),
    ],
)
def test_an_ablation_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        check_names(TrainOptions(**options))

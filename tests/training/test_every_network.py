"""What every encoder must do with every decoder. A new one joins by being registered."""

from itertools import product

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain_model.errors import InputError
from kgbrain_model.folder import RERANKER, WEIGHTS, load_model
from kgbrain_model.inference.runtime import Scorer
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_model.networks.encoders import ENCODERS
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.embeddings.models import encode_all
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from kgbrain_training.recipe import check_names, recipe_for
from tests.graphs import homes
from tests.service.server import Server

FACTS = homes(objects=40)
NEW_FACTS = [("crate", "stored_in", "box3"), ("crate", "kind", "kind1"), ("crate", "on", "box2")]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with (
        Server("--data-dir", folder, "--no-retrain", log=folder / "serve.log") as server,
        open_store(folder, None) as store,
    ):
        server.tell(*FACTS, *NEW_FACTS)
        yield server, Registry(store)


def scores_in_torch(path, options, subjects, relations):
    training_set = prepare(TrainingData(FACTS), None)
    trainer = Trainer(training_set, recipe_for(options, training_set.size), 0, CPU)
    network, saved = trainer.average.network, load_file(path / WEIGHTS)
    network.load_state_dict({name: saved[f"network.{name}"] for name in network.state_dict()})
    entities, relation_vectors = encode_all(network, trainer.sampler, trainer.recipe.full_fan_out)
    return network.decoder(entities[subjects], relation_vectors[relations], entities).numpy()


@pytest.mark.parametrize(("encoder", "decoder"), list(product(ENCODERS, DECODERS)))
def test_a_network_trains_exports_retrains_and_serves(encoder, decoder, service, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    whole_triples = issubclass(DECODERS[decoder], TripleDecoder)
    steps = 150 if encoder == "none" or whole_triples else 40  # these are slow to start
    options = TrainOptions(encoder=encoder, decoder=decoder, steps=steps, device="cpu")
    parent = train(TrainingData(FACTS), first, options)
    assert (RERANKER in parent.checksums) == whole_triples
    chance = np.mean(1 / np.arange(1, parent.entities + 1))
    assert parent.quality["network_mrr"] > 1.5 * chance

    subjects, relations = np.arange(20), np.arange(20) % 10
    exported, scorer = scores_in_torch(first, options, subjects, relations), Scorer(first)
    np.testing.assert_allclose(scorer.score_all(subjects, relations), exported, 1e-3, 1e-3)
    if whole_triples:
        lists = np.arange(60).reshape(20, 3) % 41
        expected = np.take_along_axis(exported, lists, 1)
        np.testing.assert_allclose(scorer.rerank(subjects, relations, lists), expected, 1e-3, 1e-3)

    briefly = options.model_copy(update={"steps": 2})
    child = train(TrainingData(FACTS + NEW_FACTS), second, briefly, warm_start=first)
    assert child.parent == parent.id
    assert child.quality["network_mrr"] > 1.5 * chance
    assert load_model(second).vocabulary.covers(NEW_FACTS[0])

    server, registry = service
    registry.adopt(second)
    server.post(f"/models/{child.id}/activate")
    reply = server.post("/complete", head="crate", relation="found_in", k=10)
    assert reply["model"] == child.id
    assert "room3" in [answer["entity"] for answer in reply["answers"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ablate": ["cycles"]}, "gi-kbgat has no part 'cycles'.*gate, relation-update"),
        ({"ablate": ["gate"], "preset": "lsa-gat-paper"}, "lsa-gat has no part 'gate'"),
        ({"ablate": ["stars"], "encoder": "kbgat"}, "kbgat has no part 'stars'.*it has none"),
        ({"ablate": ["stars", "cycles", "triangles"], "encoder": "lsa-gat"}, "--encoder none"),
    ],
)
def test_an_ablation_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        check_names(TrainOptions(**options))

"""Writes the ONNX graphs, and checks each against torch."""

import copy
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from kgbrain_model.errors import TrainingError
from kgbrain_model.folder import ENCODER, FUSER, RERANKER, SCORER
from kgbrain_model.inference.runtime import ENCODED_EDGES, open_session
from kgbrain_model.networks.complex import ComplEx
from kgbrain_model.networks.decoders.base import Decoder, QueryDecoder
from kgbrain_model.networks.fuser import Fuser
from kgbrain_model.networks.network import Network
from kgbrain_model.networks.structures import Cycles, Pairs, Stars, Structures, Triangles
from kgbrain_training.export.quantise import quantise

OPSET = 20
TOLERANCE, QUANTISED_TOLERANCE = 2e-3, 5e-2  # relative to the largest output


class _Scorer(nn.Module):
    """The encoder has run already: serving needs only its output and the decoder."""

    def __init__(self, decoder: Decoder, entities: Tensor, relations: Tensor) -> None:
        super().__init__()
        self.decoder = copy.deepcopy(decoder)
        self.entities, self.relations = nn.Buffer(entities), nn.Buffer(relations)

    def forward(
        self, subject: Tensor, relation: Tensor, candidates: Tensor | None = None
    ) -> Tensor:
        among = self.entities if candidates is None else self.entities[candidates]
        scores: Tensor = self.decoder(self.entities[subject], self.relations[relation], among)
        return scores


class _OpenScorer(_Scorer):
    """The subject -1 stands for a `given` vector. The query scores other such newcomers."""

    decoder: QueryDecoder

    def forward(  # type: ignore[override]
        self, subject: Tensor, relation: Tensor, given: Tensor
    ) -> tuple[Tensor, Tensor]:
        subjects = torch.where(subject.unsqueeze(1) < 0, given, self.entities[subject])
        query = self.decoder.query(subjects, self.relations[relation])
        return query @ self.entities.T, query


class _Encoder(nn.Module):
    """Encodes each entity from its own vectors and its neighbours', which follow them."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        tables = {id(network.entities): None, id(network.words): None}  # they stay behind
        self.network = copy.deepcopy(network, tables)

    def forward(self, learnt: Tensor, words: Tensor, relation: Tensor, present: Tensor) -> Tensor:
        centres = torch.arange(learnt.shape[0]) * (1 + ENCODED_EDGES)
        neighbour = centres.unsqueeze(1) + torch.arange(1, 1 + ENCODED_EDGES)
        pair = torch.zeros(len(self.network.relations), 1, dtype=torch.long)
        one, absent = relation[:, :1], relation[:, :1] < 0
        structures = Structures(
            centres,
            Stars(relation, neighbour, present),
            Pairs(pair, pair, pair < 0),  # only the relations' vectors depend on these
            Cycles(one, one, neighbour[:, :1], absent),
            Triangles(one, one, neighbour[:, :1], one, neighbour[:, :1], absent),
        )
        return self.network.embed(learnt.flatten(0, 1), words.flatten(0, 1), structures)[0]


def export_network(
    folder: Path, network: Network, entities: Tensor, relations: Tensor, complex_model: ComplEx
) -> None:
    """`entities` and `relations` are the encoder's output."""

    questions = {"subject": _spread(entities, 8), "relation": _spread(relations, 8)}
    tables = network.decoder, entities, relations
    if network.reader is not None:
        questions["subject"][1], given = -1, entities[_spread(entities, 8)]
        _export(_OpenScorer(*tables), folder / SCORER, questions | {"given": given})
        rows = _spread(entities, 8 * (1 + ENCODED_EDGES)).view(8, -1)
        relation = _spread(relations, 8 * ENCODED_EDGES).view(8, -1)
        inputs = {"learnt": network.entities[rows], "words": network.words[rows]}
        edges = {"relation": relation, "present": rows[:, 1:] % 3 > 0}
        _export(_Encoder(network), folder / ENCODER, inputs | edges)
    elif isinstance(network.decoder, QueryDecoder):
        _export(_Scorer(*tables), folder / SCORER, questions)
    else:
        export_complex(folder, complex_model)
        _export(
            _Scorer(*tables), folder / RERANKER, questions | {"candidates": _spread(entities, 11)}
        )


def export_complex(folder: Path, model: ComplEx) -> None:
    questions = {"subject": _spread(model.entities, 8), "relation": _spread(model.relations, 8)}
    _export(copy.deepcopy(model), folder / SCORER, questions)


def export_fuser(
    folder: Path, fuser: Fuser, features: Tensor, present: Tensor, relation: Tensor
) -> None:
    inputs = {"features": features, "present": present, "relation": relation}
    _export(copy.deepcopy(fuser), folder / FUSER, inputs)


def _spread(table: Tensor, count: int) -> Tensor:
    return torch.linspace(0, len(table) - 1, count, dtype=torch.float64).long()


@torch.no_grad()
def _export(module: nn.Module, path: Path, inputs: Mapping[str, Tensor]) -> None:
    module = module.cpu().eval()
    inputs = {name: tensor.cpu() for name, tensor in inputs.items()}
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes 0.3 s a graph and the default one 3 s, which a 30 s run feels.
        torch.onnx.export(
            module,
            tuple(tensor[:2] for tensor in inputs.values()),
            path,
            input_names=list(inputs),
            dynamic_axes={name: {0: f"{name}_count"} for name in inputs},
            opset_version=OPSET,
            dynamo=False,
        )
    tolerance = QUANTISED_TOLERANCE if path.name == SCORER and quantise(path) else TOLERANCE
    expected = module(*inputs.values())
    found = open_session(path).run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
    for wanted, got in zip(
        expected if isinstance(expected, tuple) else [expected], found, strict=True
    ):
        scale = max(float(wanted.clamp(min=-50).abs().max()), 1.0)
        if not np.allclose(got, wanted.numpy(), rtol=tolerance, atol=tolerance * scale):
            raise TrainingError(f"{path.name} does not give the scores that torch gives")

"""Each encoder against its paper's equations, written out with one vector for each edge."""

from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.encoders import ENCODERS, lsa_gat
from kgbrain_model.networks.network import Network
from kgbrain_training.embeddings.models import encode
from kgbrain_training.embeddings.sampling import StructureSampler
from tests.model.networks.literal import (
    ENTITIES,
    RELATIONS,
    all_cycles,
    all_triangles,
    random_edges,
    scrambled,
)

WIDTH, NO_CAP = 6, 128
EDGES = random_edges(0)
ROWS = EDGES.tolist()


def attend(cell, head, neighbours):
    """For each attention head, Σ α·W[h‖t‖r] over (tail, relation) vectors."""
    sums = []
    for matrix, vector in zip(cell.transform, cell.attend, strict=True):
        total = torch.zeros(matrix.shape[1])
        triples = [torch.cat([head, tail, relation]) @ matrix for tail, relation in neighbours]
        weights = [functional.leaky_relu(triple @ vector, 0.2).exp() for triple in triples]
        for weight, triple in zip(weights, triples, strict=True):
            total += weight / sum(weights) * triple
        sums.append(total)
    return sums


def star(v, entities, relations):
    return [(entities[t], relations[r]) for h, r, t in ROWS if h == v]


def mean(vectors):
    return sum(vectors, torch.zeros(WIDTH)) / max(len(vectors), 1)


def literal_gi_kbgat(encoder, entities, relations, ablate):
    e, r = entities, relations
    for layer in encoder.layers:
        updated = []
        for v in range(ENTITIES):
            heads = [one.tanh() for one in attend(layer.attention, e[v], star(v, e, r))]  # eq. 3
            if "gate" not in ablate:
                pooled = mean([tail for tail, _ in star(v, e, r)])
                gates = layer.gate(torch.cat([e[v], pooled])).sigmoid()
                heads = [gate * one for gate, one in zip(gates, heads, strict=True)]
            merged = mean(heads) if layer is encoder.layers[-1] else torch.cat(heads)
            updated.append(merged.tanh())  # eq. 4
        if "relation-update" not in ablate:
            r = [
                mean([layer.project(e[t] - e[h]) for h, its, t in ROWS if its == k])  # eq. 5
                for k in range(RELATIONS)
            ]
        e = updated
    return [
        mix.memory_gate.sigmoid() * mix.transform(initial)
        + mix.update_gate.sigmoid() * torch.stack(list(update))  # eq. 6
        for mix, initial, update in (
            (encoder.mix_entities, entities, e),
            (encoder.mix_relations, relations, r),
        )
    ]


def literal_lsa_gat(encoder, entities, r, ablate):
    def cycles(v, e, _):
        pairs = [(ROWS[one], ROWS[other]) for one, other in all_cycles(EDGES)]
        return [(e[t], r[r1] + r[r2]) for (h, r1, t), (_, r2, _) in pairs if h == v]  # eq. 10

    def triangles(v, e, layer):
        found = []
        for (h, r5, t), (_, r3, middle), (_, r4, _) in EDGES[all_triangles(EDGES), :].tolist():
            if h == v:
                state = None
                for item in (r[r3], e[middle], r[r4]):
                    state = torch.nn.LSTMCell.forward(layer.path, item, state)  # eq. 12
                found.append((e[t], r[r5] + state[0]))  # eq. 13
        return found

    kinds = {"cycles": cycles, "triangles": triangles, "stars": lambda v, e, _: star(v, e, r)}
    kept, e = [kind for kind in kinds if kind not in ablate], entities
    for layer in encoder.layers:
        updated = torch.zeros_like(e)
        for alpha, kind in zip(layer.importance.softmax(0), kept, strict=True):
            for v in range(ENTITIES):
                heads = attend(layer.cells[kind], e[v], kinds[kind](v, e, layer))
                updated[v] += alpha * mean([one.tanh() for one in heads])  # eqs. 7 and 18
        e = updated
    return encoder.transform_entities(e) + entities, encoder.transform_relations(r)  # eqs. 19, 20


def literal_kbgat(encoder, entities, r, _):
    e = initial = entities / entities.norm(dim=1, keepdim=True)
    for cell, transform in zip(encoder.attentions, encoder.relation_transforms, strict=True):
        merge = mean if cell is encoder.attentions[-1] else torch.cat
        heads = [attend(cell, e[v], star(v, e, r)) for v in range(ENTITIES)]
        e, r = functional.elu(torch.stack([merge(each) for each in heads])), transform(r)
    final = encoder.residual(initial) + e
    return final / final.norm(dim=1, keepdim=True), r


LITERAL = {
    "gi-kbgat": literal_gi_kbgat,
    "lsa-gat": literal_lsa_gat,
    "kbgat": literal_kbgat,
    "none": lambda _, entities, relations, __: (entities, relations),
}
VARIANTS = [
    *((name, ()) for name in ENCODERS),
    *((name, (part,)) for name, encoder in ENCODERS.items() for part in encoder.PARTS),
    ("gi-kbgat", ("gate", "relation-update")),
]


def encoded(name, ablate, layers, edges, wanted, hidden=None):
    shape = Architecture(name, width=WIDTH, layers=layers, ablate=ablate)
    network = scrambled(Network(shape, ENTITIES, RELATIONS))
    sampler = StructureSampler(torch.from_numpy(edges), ENTITIES, RELATIONS, network.encoder.parts)
    return network, encode(network, sampler, wanted, NO_CAP, hidden)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize(("name", "ablate"), VARIANTS, ids=str)
def test_an_encoder_computes_its_equations(name, ablate, layers):
    wanted = torch.tensor([8, 3, 0, 3, 5, 6])
    network, found = encoded(name, ablate, layers, EDGES, wanted)
    entities, relations = LITERAL[name](
        network.encoder, network.entities, network.relations, ablate
    )
    torch.testing.assert_close(found, (entities[wanted], relations), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("name", ENCODERS)
def test_hiding_facts_is_the_same_as_never_having_had_them(name, layers):
    facts, everyone = len(EDGES) // 2, torch.arange(ENTITIES)
    hidden = torch.arange(0, facts, 4)
    rest = EDGES[[edge % facts % 4 != 0 for edge in range(len(EDGES))]]
    _, with_hidden = encoded(name, (), layers, EDGES, everyone, hidden)
    torch.testing.assert_close(with_hidden, encoded(name, (), layers, rest, everyone)[1])


def test_triangles_read_a_few_at_a_time_in_training_give_the_same_vectors(monkeypatch):
    monkeypatch.setattr(lsa_gat, "PATHS_AT_ONCE", 6)
    lstm, (first, middle, second) = lsa_gat.PathLstm(4, 4), torch.randint(5, (3, 7, 3))
    given = *torch.randn(2, 5, 4), SimpleNamespace(first=first, middle=middle, second=second)
    torch.testing.assert_close(lstm.train().read(*given), lstm.eval().read(*given))

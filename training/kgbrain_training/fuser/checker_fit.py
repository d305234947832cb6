"""Fits `/check` on held-out facts against false ones."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgbrain_model.arrays import Flags, Floats, Ints
from kgbrain_model.features.featuriser import Featuriser
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.checker import INPUTS, Checker
from kgbrain_model.inference.predictor import statement_inputs
from kgbrain_model.inference.runtime import FuserSession
from kgbrain_model.threads import in_threads
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.descent import descend, minimise
from kgbrain_training.fuser.examples import Source

BATCH = 16
PENALTY, RELATION_PENALTY = 2.0, 0.5
ENOUGH_FOR_A_LAYER = 1500  # statements
UNITS, LAYER_PENALTY, DROPOUT = 64, 0.005, 0.2
RELATION_GAIN = 3.0  # the penalty bears less on a relation's own bias


def sampled_negatives(training_set: TrainingSet, facts: Ints, rng: np.random.Generator) -> Ints:
    """Each fact with one end replaced by that end of another fact of the same relation."""
    train = training_set.train[np.argsort(training_set.train[:, 1], kind="stable")]
    low, high = (np.searchsorted(train[:, 1], facts[:, 1], side) for side in ("left", "right"))
    rows, end = np.arange(len(facts)), 2 * rng.integers(2, size=len(facts))
    corrupted = facts.copy()
    corrupted[rows, end] = train[rng.integers(low, high), end]
    hidden = Graph(training_set.valid, training_set.graph.entities)
    false = [
        tail not in training_set.graph.answers(head, relation)
        and tail not in hidden.answers(head, relation)
        for head, relation, tail in corrupted.tolist()
    ]
    return corrupted[np.array(false, np.bool_)]


def fit_checker(
    training_set: TrainingSet,
    source: Source,
    fuser: FuserSession,
    most: int,
    rng: np.random.Generator,
) -> Checker:
    true = rng.permutation(
        training_set.valid[(training_set.graph.degree[training_set.valid[:, ::2]] > 0).all(1)]
    )[:most]
    false = rng.permutation(training_set.false)[:most]
    if len(false) < len(true) // 2:
        false = np.concatenate([false, sampled_negatives(training_set, true, rng)])[: len(true)]
    facts = np.concatenate([true, false])
    truth = np.arange(len(facts)) < len(true)
    fits = [
        _fit(_inputs(one, fuser, facts), facts[:, 1], truth, training_set.size.relations)
        for one in (source.bare(), source)
    ]
    return Checker(*(np.stack(part) for part in zip(*fits, strict=True)))


def _inputs(source: Source, fuser: FuserSession, facts: Ints) -> Floats:
    batches = (facts[at : at + BATCH] for at in range(0, len(facts), BATCH))
    parts = in_threads(partial(statement_inputs, Featuriser(*source), fuser), batches)
    return np.concatenate([np.empty((0, INPUTS), np.float32), *parts])


def _fit(inputs: Floats, relations: Ints, truth: Flags, relation_count: int) -> list[Floats]:
    """One row of a `Checker`. A hidden layer has as much say as the regression."""
    weights, bias = _regress(inputs, relations, truth, relation_count)
    if len(truth) < ENOUGH_FOR_A_LAYER:
        return [weights, bias]
    *hidden, out, out_bias = _fit_layer(inputs, relations, truth, relation_count)
    return [weights / 2, (bias + out_bias) / 2, *hidden, out / 2]


def _fit_layer(inputs: Floats, relations: Ints, truth: Flags, relation_count: int) -> list[Floats]:
    """The units' weights and biases, then the output's."""
    x, y, asked = torch.from_numpy(inputs), torch.from_numpy(truth).float(), torch.tensor(relations)
    centre, spread, weight = x.mean(0), x.std(0) + 0.1, _balancing_weights(y)
    standard = (x - centre) / spread
    hidden, out = nn.Linear(INPUTS, UNITS), nn.Linear(UNITS, 1)
    by_relation = torch.zeros(relation_count, UNITS, requires_grad=True)
    parts = [*hidden.parameters(), *out.parameters(), by_relation]

    def loss(rows: Tensor) -> Tensor:
        shift = RELATION_GAIN * by_relation.index_select(0, asked[rows])
        active = functional.dropout((hidden(standard[rows]) + shift).relu(), DROPOUT)
        fit = functional.binary_cross_entropy_with_logits(out(active)[:, 0], y[rows], weight[rows])
        return fit + LAYER_PENALTY * sum(part.square().sum() for part in parts)

    descend(parts, loss, torch.arange(len(y)), steps=400, batch=256, rate=0.01)
    with torch.no_grad():
        weights = (hidden.weight / spread).T
        biases = hidden.bias - centre @ weights + RELATION_GAIN * by_relation
        return [part.detach().numpy() for part in (weights, biases, out.weight[0], out.bias)]


def _balancing_weights(truth: Tensor) -> Tensor:
    """Under which true and false statements weigh the same."""
    return len(truth) / 2 / torch.where(truth > 0, truth.sum(), len(truth) - truth.sum())


def _regress(
    inputs: Floats, relations: Ints, truth: Flags, relation_count: int
) -> tuple[Floats, Floats]:
    """With no data, the result is the two questions' mean log-odds."""
    start = torch.zeros(INPUTS)
    start[[INPUTS // 2 - 1, INPUTS - 1]] = 0.5
    x, y = torch.from_numpy(inputs), torch.from_numpy(truth).float()
    centre = x.sum(0) / max(len(x), 1)
    weight = _balancing_weights(y)
    change, bias, by_relation = parts = [
        torch.zeros(size, requires_grad=True) for size in (INPUTS, 1, relation_count)
    ]

    def loss() -> Tensor:
        log_odds = x @ start + (x - centre) @ change + bias + by_relation[relations]
        fit = functional.binary_cross_entropy_with_logits(log_odds, y, weight, reduction="sum")
        prior = PENALTY * change.square().sum() + RELATION_PENALTY * by_relation.square().sum()
        return (fit + prior + 0.05 * bias.square().sum()) / max(len(y), 1)

    minimise(parts, loss, steps=60)
    with torch.no_grad():
        return (start + change).numpy(), (by_relation + bias - centre @ change).numpy()

"""Chooses ComplEx's regularisation by short trials, on graphs where those are cheap.

A noisy graph wants ten times the penalty of a regular one, and size does not tell them apart.
"""

from dataclasses import replace

import torch

from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.descent import shuffled
from kgbrain_training.devices import mixed_precision
from kgbrain_training.embeddings.loss import ComplExLoss
from kgbrain_training.embeddings.models import Models
from kgbrain_training.embeddings.optimiser import RowAdagrad
from kgbrain_training.embeddings.sampling import StructureSampler
from kgbrain_training.embeddings.validation import Validator
from kgbrain_training.recipe import Recipe

MOST_FACTS = 50_000
FEWEST_HELD_OUT = 100
EPOCHS, MOST_STEPS = 8, 500
BATCH, NEGATIVES = 256, 64
WEAKER = 3.0
TRIALS = 3
GAIN = 0.004  # in MRR: less is taken for noise


def tune_regularisation(recipe: Recipe, training_set: TrainingSet) -> Recipe:
    """Weakens the penalty for as long as that helps. On the CPU, so that every process agrees."""
    if training_set.size.facts > MOST_FACTS or len(training_set.valid) < FEWEST_HELD_OUT:
        return recipe
    validator = Validator(training_set)
    best = _trial(recipe, training_set, validator)
    for _ in range(TRIALS - 1):
        weaker = replace(recipe, n3=recipe.n3 / WEAKER)
        if (mrr := _trial(weaker, training_set, validator)) < best + GAIN:
            break
        recipe, best = weaker, mrr
    return recipe


def _trial(recipe: Recipe, training_set: TrainingSet, validator: Validator) -> float:
    torch.manual_seed(0)
    size, models = training_set.size, Models(recipe, training_set.size)
    edges = torch.from_numpy(both_ways(training_set.train))
    sampler = StructureSampler(edges, size.entities, size.relations)
    batch, negatives = min(recipe.batch, BATCH), min(recipe.negatives, NEGATIVES)
    loss = ComplExLoss(
        models, replace(recipe, batch=batch, negatives=negatives), sampler, edges[:0]
    )
    optimiser = RowAdagrad(models.complex.parameters(), recipe.complex_rate)
    steps = min(EPOCHS * size.facts // batch, MOST_STEPS)
    for facts in shuffled(torch.arange(size.facts), batch, steps):
        with mixed_precision(facts.device):
            total = loss(facts)
        total.backward()
        optimiser.step()
        optimiser.zero_grad()
    return validator.complex_mrr(models.complex)

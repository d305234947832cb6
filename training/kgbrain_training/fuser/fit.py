"""Fits the fuser on facts that neither the embeddings nor the counts have seen."""

import copy

import numpy as np
import torch

from kgbrain_model.arrays import Ints
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_model.networks.fuser import Fuser
from kgbrain_training.budget import Budget
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.fuser import calibration, ranking_fit
from kgbrain_training.fuser.answerability import Gating
from kgbrain_training.fuser.calibration import Judged
from kgbrain_training.fuser.examples import Examples, Fold, Source, hide_newcomers, typical_facts
from kgbrain_training.fuser.held_out import HeldOut
from kgbrain_training.fuser.plan import FOLD, Plan
from kgbrain_training.fuser.ranking_fit import Lists
from kgbrain_training.paths.counting import count_statistics
from kgbrain_training.paths.mining import mine_rules

MOST_SAMPLED = 40_000  # facts searched for path types, and questions walked to count them
NEWCOMERS = 0.04  # the share of the entities that a fold makes look new


class Fusing:
    """Counts the evidence when made, and times the work, so that the network can leave room."""

    def __init__(
        self, training_set: TrainingSet, seed: int, device: torch.device, budget: Budget
    ) -> None:
        self.training_set, self.device, self.budget = training_set, device, budget
        self.rng = rng = np.random.default_rng(seed)
        self.held_out: HeldOut | None = None  # for the report
        self.typical = typical_facts(training_set.train, training_set.valid, rng)
        edges, typical = (
            rng.permutation(both_ways(training_set.train[some]))
            for some in (slice(None), self.typical)
        )
        sampled = min(len(edges) // 2 + 500, MOST_SAMPLED)
        self.rules = mine_rules(training_set.graph, typical, training_set.size.relations, sampled)
        count_statistics(training_set.graph, edges[:1], self.rules, 1)  # loads the kernels
        with budget.measure("counted question", sampled):
            self.statistics = count_statistics(training_set.graph, edges, self.rules, sampled)
        self.fuser = Fuser(training_set.size.relations).to(device)
        self._untrained = copy.deepcopy(self.fuser)
        self.sample = self._probe(edges[:256])

    def fit(self, served: Source, plan: Plan) -> dict[str, float]:
        """Returns the quality on held-out questions that the correction tower's fit left out."""
        # All but a warm start's evidence tower has seen the held-out facts, so it starts afresh.
        self._untrained.evidence = self.fuser.evidence
        self.fuser = self._untrained
        fuser, rng, valid = self.fuser, self.rng, self.training_set.valid
        self.budget.report("evidence")
        self._fit_on_folds(plan)

        self.budget.report("fuser")
        bare, fold = served._replace(trained=None), self._fold(plan)
        parts = [
            served.answerable(valid, plan.held_out, rng),
            bare.answerable(valid, min(plan.held_out, 1000 + plan.held_out // 8), rng),
            fold.source.answerable(
                fold.hidden, 20 + plan.held_out // 16, rng, about=fold.newcomers
            ),
        ]
        as_served, of_valid, in_all = np.cumsum([len(part.hidden) for part in parts])
        if not in_all:
            return {}
        lists = Lists.of(Examples.join(parts), self.device)
        rows, scores = ranking_fit.fit_on_held_out(fuser, lists, plan.held_out_steps, plan.batch)

        self.budget.report("probabilities")
        some = lists.take(rows)
        answerable = Judged.of(scores, some.features, some.right, some.hidden)
        chance_of_more = calibration.fit_chance_of_more(answerable, 80)
        # A newcomer's facts were hidden on purpose, so none counts as missing.
        more = chance_of_more(answerable) * (rows < of_valid)[:, None]
        calibration.fit_odds(fuser.calibrator, answerable, more, 150)
        quality = Gating(self.training_set, fuser, rng).fit(
            answerable, chance_of_more, [served, bare], fold
        )
        ranks, kept = ranking_fit.reciprocal_ranks(scores, some), rows < as_served
        if kept.any():
            chances = calibration.best_probability(fuser.calibrator, answerable)
            outcomes = some.relation, some.hidden, ranks, chances, answerable.right[:, 0] > 0
            self.held_out = HeldOut(*(column[kept].cpu().numpy() for column in outcomes))
        quality |= {"valid_mrr": ranks[kept].sum() / some.hidden[kept].sum(), "trust": fuser.trust}
        return {name: float(value) for name, value in quality.items() if value.isfinite()}

    def _probe(self, edges: Ints) -> Lists:
        source = Source(self.training_set.graph, self.statistics)
        subjects, relations, answers = edges.T.copy()
        source.featurise(subjects[:1], relations[:1], [answers[:1]])  # loads the kernels
        with self.budget.measure("question", len(edges)):
            examples = source.featurise(subjects, relations, list(answers[:, None]))
        examples.right[:, 0] = True
        sample = Lists.of(examples, self.device)
        spare = Fuser(self.training_set.size.relations).to(self.device)
        ranking_fit.fit_evidence(spare, sample, 2, 32)
        with self.budget.measure("fitted question", 12 * 32):
            ranking_fit.fit_evidence(spare, sample, 12, 32)
        return sample

    def _fold(self, plan: Plan) -> Fold:
        """A graph and its statistics without some of the training facts."""
        train, entities = self.training_set.train, self.training_set.graph.entities
        newcomers, hidden = hide_newcomers(train, entities, NEWCOMERS, self.rng)
        usual = self.typical & ~newcomers[train[:, ::2]].any(1)
        hidden |= usual & (self.rng.random(len(train)) < FOLD)
        shown = train[~hidden]
        graph, edges = Graph(shown, entities), self.rng.permutation(both_ways(shown))
        source = Source(graph, count_statistics(graph, edges, self.rules, plan.counted))
        return Fold(source, train[hidden & self.typical], newcomers)

    def _fit_on_folds(self, plan: Plan) -> None:
        folds = (self._fold(plan) for _ in range(plan.folds))
        examples = Examples.join(
            [
                one.source.answerable(one.hidden, plan.per_fold, self.rng).for_evidence()
                for one in folds
            ]
        )
        lists = Lists.of(examples, self.device)
        ranking_fit.fit_evidence(self.fuser, lists, plan.fold_steps, plan.batch, plan.fold_rate)

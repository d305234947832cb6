"""Fits the fuser on facts that neither the embeddings nor the counts have seen."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from kgbrain_model.arrays import Ints
from kgbrain_model.facts import CONFIDENT
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_model.inference.newcomers import MOST_NEWCOMERS
from kgbrain_model.networks.fuser import Fuser
from kgbrain_training.budget import Budget
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.fuser import calibration, ranking_fit
from kgbrain_training.fuser.calibration import Outcomes
from kgbrain_training.fuser.examples import (
    BATCH,
    Examples,
    Fold,
    Source,
    hide_newcomers,
    typical_facts,
)
from kgbrain_training.fuser.held_out import HeldOut, Kind, ask_held_out
from kgbrain_training.fuser.ranking_fit import Lists
from kgbrain_training.fuser.workload import BARE_SHARE, FOLD, Workload, batch_for
from kgbrain_training.paths.counting import count_statistics
from kgbrain_training.paths.mining import mine_path_types

MOST_SAMPLED = 40_000  # facts searched for path types, and questions walked to count them
TIMED_STEPS = 40
NEWCOMERS = 0.04  # the share of the entities that a fold makes look new


class FuserTrainer:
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
        self.path_types = mine_path_types(
            training_set.graph, typical, training_set.size.relations, sampled
        )
        count_statistics(training_set.graph, edges[:1], self.path_types, 1)  # loads the kernels
        with budget.measure("counted question", sampled):
            self.statistics = count_statistics(training_set.graph, edges, self.path_types, sampled)
        self.fuser = Fuser(training_set.size.relations).to(device)
        self._untrained = copy.deepcopy(self.fuser)
        self.sample = self._probe(edges[:256])

    def fit(self, served: Source, workload: Workload) -> dict[str, float]:
        """Returns the quality on held-out questions that the correction tower's fit left out."""
        # All but a warm start's evidence tower has seen the held-out facts, so it starts afresh.
        self._untrained.evidence = self.fuser.evidence
        self.fuser = self._untrained
        self.budget.report("evidence")
        self._fit_on_folds(served, workload)

        self.budget.report("fuser")
        asked = ask_held_out(self.training_set, served, self._fold(workload), workload, self.rng)
        if not asked.examples.hidden.any():
            return {}
        lists = Lists.of(asked.examples, self.device)
        rows, scores = ranking_fit.fit_on_held_out(
            self.fuser, lists, workload.held_out_steps, workload.batch
        )

        self.budget.report("probabilities")
        chunks = zip(scores.split(ranking_fit.CHUNK), lists.chunks(rows), strict=True)
        outcomes = Outcomes.join([Outcomes.of(*chunk) for chunk in chunks])
        kinds = torch.from_numpy(asked.kinds).to(self.device)[rows]
        self._calibrate(outcomes, kinds, asked.complete_odds)

        best = calibration.best_probability(self.fuser.calibrator, outcomes)
        confident, is_served = (best >= CONFIDENT).float(), kinds == Kind.SERVED
        some = lists.take(rows[is_served])
        ranks = ranking_fit.reciprocal_ranks(scores[is_served], some)
        if is_served.any():
            firsts = outcomes.questions.asks_for_first, best, outcomes.right[:, 0] > 0
            columns = some.relation, some.hidden, ranks, *(one[is_served] for one in firsts)
            self.held_out = HeldOut(*(column.cpu().numpy() for column in columns))
        quality = {
            "valid_mrr": ranks.sum() / some.hidden.sum(),
            "valid_facts": (some.hidden.sum() / 2).ceil(),  # each answers two questions
            "trust": self.fuser.trust,
            "confident_on_misfits": confident[kinds == Kind.MISFIT].mean(),
            "confident_on_complete": confident[kinds == Kind.COMPLETE].mean(),
        }
        return {name: float(value) for name, value in quality.items() if value.isfinite()}

    def _calibrate(self, outcomes: Outcomes, kinds: Tensor, complete_odds: float) -> None:
        calibrator = self.fuser.calibrator
        is_first, is_answered = outcomes.questions.asks_for_first, outcomes.hidden > 0
        # A newcomer's facts were hidden on purpose, so none counts as missing.
        is_natural = kinds != Kind.NEWCOMER
        answered = outcomes.take(is_answered)
        more = calibration.chance_of_more(answered) * is_natural[is_answered, None]
        firsts = is_first[is_answered]
        calibration.fit_first_answers(calibrator, answered.take(firsts), more[firsts])
        calibration.fit_answerability(calibrator, outcomes.take(is_first))

        # The complete questions are only a sample, so each stands for several.
        weight = torch.ones_like(outcomes.hidden)
        for open_kind, complete in ((Kind.SERVED, Kind.COMPLETE), (Kind.BARE, Kind.BARE_COMPLETE)):
            open_count = ((kinds == open_kind) & ~is_first).sum().clamp(min=1)
            weight[kinds == complete] = complete_odds * open_count / (kinds == complete).sum()
        further = ~is_first & is_natural & (kinds != Kind.MISFIT) & (kinds != Kind.UNLEARNT)
        calibration.fit_further_answers(calibrator, outcomes.take(further), weight[further])

    def _probe(self, edges: Ints) -> Lists:
        source = Source(self.training_set.graph, self.statistics)
        source.ask_edges(edges[-2 * BATCH :])  # each thread loads the kernels and takes its memory
        with self.budget.measure("question", len(edges)):
            examples = source.ask_edges(edges)
        examples.right[:, 0] = True
        sample = Lists.of(examples, self.device)
        spare = Fuser(self.training_set.size.relations).to(self.device)
        batch = batch_for(self.training_set.size)
        ranking_fit.fit_evidence(spare, sample, 4, batch)
        with self.budget.measure("fitted question", TIMED_STEPS * batch):
            ranking_fit.fit_evidence(spare, sample, TIMED_STEPS, batch)
        return sample

    def _fold(self, workload: Workload, fewest_kept: int = 1) -> Fold:
        """A graph and its statistics without some of the training facts."""
        train, entities = self.training_set.train, self.training_set.graph.entities
        newcomers, hidden = hide_newcomers(train, entities, NEWCOMERS, fewest_kept, self.rng)
        usual = self.typical & ~newcomers[train[:, ::2]].any(1)
        hidden |= usual & (self.rng.random(len(train)) < FOLD)
        shown = train[~hidden]
        graph, edges = Graph(shown, entities), self.rng.permutation(both_ways(shown))
        source = Source(graph, count_statistics(graph, edges, self.path_types, workload.counted))
        return Fold(source, train[hidden & self.typical], newcomers)

    def _ask_fold(self, served: Source, workload: Workload) -> Iterator[Examples]:
        """Words are evidence too. The network has seen the fold, so it only proposes candidates."""
        has_words = bool(served.trained and served.trained.words)
        fold, bare = self._fold(workload, fewest_kept=0 if has_words else 1), workload.per_fold
        if has_words:
            bare = math.ceil(BARE_SHARE * bare)
            learnt = fold.source.graph.degree[: self.training_set.size.entities]
            only_named = np.flatnonzero(learnt == 0)[:MOST_NEWCOMERS]
            worded = fold.source._replace(trained=served.trained).with_newcomers(only_named)
            most = workload.per_fold - bare
            yield worded.answerable(fold.hidden, most, self.rng, evidence_only=True)
        yield fold.source.answerable(fold.hidden, bare, self.rng)

    def _fit_on_folds(self, served: Source, workload: Workload) -> None:
        examples = Examples.join(
            [
                some.for_evidence()
                for _ in range(workload.folds)
                for some in self._ask_fold(served, workload)
            ]
        )
        lists = Lists.of(examples, self.device)
        ranking_fit.fit_evidence(
            self.fuser, lists, workload.fold_steps, workload.batch, workload.fold_rate
        )

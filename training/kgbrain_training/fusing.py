"""Fits the fuser on facts that neither the network nor the counts have seen."""

import math
import time
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgbrain_model.arrays import Flags, Ints
from kgbrain_model.facts import CONFIDENT
from kgbrain_model.graph import Graph
from kgbrain_model.networks.fuser import Fuser
from kgbrain_model.vocabulary import both_ways
from kgbrain_training import calibration, ranking_fit
from kgbrain_training.calibration import Judged
from kgbrain_training.clock import Clock
from kgbrain_training.counting import count_statistics
from kgbrain_training.examples import Examples, Source, hide_newcomers
from kgbrain_training.held_out import HeldOut
from kgbrain_training.mining import mine_rules
from kgbrain_training.problem import Problem
from kgbrain_training.ranking_fit import Lists, X

FOLD = 0.1  # the share of the training facts that a fold hides
NEWCOMERS = 0.04  # and the share of the entities that it makes look new
# The assumed mix of the questions that people ask. The rest have an answer that is not yet known.
MISFITS, COMPLETE = 0.25, 0.05


class Plan(NamedTuple):
    """How much work the fuser gets."""

    folds: int
    per_fold: int  # questions
    counted: int  # questions walked for each fold's statistics
    held_out: int  # questions
    checked: int  # statements
    batch: int
    evidence_steps: int
    correction_steps: int

    @classmethod
    def of(cls, problem: Problem, effort: float) -> "Plan":
        facts = problem.size.facts
        wanted = effort * min(1.2 * facts, X("FQ", 40_000))
        folds = max(1, min(round(wanted / (2 * FOLD * facts)), 6))
        held_out = math.ceil(min(2 * len(problem.valid), 40_000) * min(1, 2 * effort))
        batch = 64 if facts > 20_000 else 32
        return cls(
            folds=folds,
            per_fold=math.ceil(wanted / folds) + 8,
            counted=math.ceil(effort * min(2 * facts, 30_000)) + 100,
            held_out=held_out,
            checked=math.ceil(min(len(problem.valid), 2000) * effort),
            batch=batch,
            evidence_steps=round(max(X("EE", 5) * wanted / batch, 60 + 240 * effort)),
            correction_steps=round(
                max(X("CE", 5) * min(1, 2 * effort) * held_out / batch, 20 + 60 * effort)
            ),
        )

    def seconds(self, per_question: float, per_step: float) -> float:
        questions = self.folds * (self.per_fold + self.counted / 2) + self.counted / 2
        questions += 2.5 * self.held_out + 10 * self.checked
        fits = 4 if ranking_fit.needs_all_folds(round(1.5 * self.held_out)) else 1
        steps = self.evidence_steps + 1.2 * fits * self.correction_steps + 60
        return questions * per_question + steps * per_step * self.batch / 32


class Fusing:
    """Counts the evidence when made, and times the work, so that the network's loop can leave room."""

    def __init__(self, problem: Problem, seed: int, device: torch.device, clock: Clock) -> None:
        self.problem, self.device, self.clock = problem, device, clock
        self.rng = np.random.default_rng(seed)
        self.held_out: HeldOut | None = None  # for the report
        edges = self.rng.permutation(both_ways(problem.train))
        sampled = min(len(edges) // 2 + 500, X("MS", 40_000))
        self.rules = mine_rules(problem.graph, edges, problem.size.relations, sampled)
        self.statistics = count_statistics(problem.graph, edges, self.rules, sampled)
        self.fuser = Fuser(problem.size.relations).to(device)
        self.sample, self.per_question, self.per_step = self._probe(edges[:256])

    def _probe(self, edges: Ints) -> tuple[Lists, float, float]:
        source = Source(self.problem.graph, self.statistics)
        subjects, relations, answers = edges.T.copy()
        source.featurise(subjects[:1], relations[:1], [answers[:1]])  # loads the kernels
        started = time.monotonic()
        examples = source.featurise(subjects, relations, list(answers[:, None]))
        per_question = (time.monotonic() - started) / len(edges)
        examples.right[:, 0] = True
        sample, spare = (
            Lists.of(examples, self.device),
            Fuser(self.problem.size.relations).to(self.device),
        )
        ranking_fit.fit_evidence(spare, sample, 2, 32)
        started = time.monotonic()
        ranking_fit.fit_evidence(spare, sample, 12, 32)
        return sample, per_question, (time.monotonic() - started) / 12

    def seconds(self, effort: float) -> float:
        return Plan.of(self.problem, effort).seconds(self.per_question, self.per_step)

    def fit(self, served: Source, plan: Plan) -> dict[str, float]:
        """Returns the quality on held-out questions that the fit did not use."""
        fuser, rng, problem = self.fuser, self.rng, self.problem
        self.clock.report("evidence")
        folds = (self._fold(plan) for _ in range(plan.folds))
        examples = Examples.join(
            [source.answerable(hidden, plan.per_fold, rng) for source, hidden, _ in folds]
        )
        ranking_fit.fit_evidence(
            fuser, Lists.of(examples, self.device), plan.evidence_steps, plan.batch
        )

        self.clock.report("fuser")
        bare, (fold, hidden, newcomers) = served._replace(trained=None), self._fold(plan)
        parts = [
            served.answerable(problem.valid, plan.held_out, rng),
            bare.answerable(problem.valid, min(plan.held_out, 1000 + plan.held_out // 8), rng),
            fold.answerable(hidden, 20 + plan.held_out // 16, rng, about=newcomers),
        ]
        ends = np.cumsum([len(part.hidden) for part in parts])
        lists = Lists.of(Examples.join(parts), self.device)
        del examples, parts
        if not ends[-1]:
            return {}
        evidence = ranking_fit.evidence_scores(fuser, lists)
        ranking_fit.fit_blend(fuser, lists, evidence, 60, 4 * plan.batch)
        rows, scores = ranking_fit.fit_correction(
            fuser, lists, evidence, plan.correction_steps, plan.batch
        )

        self.clock.report("probabilities")
        some = lists.take(rows)
        answerable = Judged.of(scores, some.features, some.right, some.hidden)
        # All of a newcomer's answers are listed, so none is missing.
        more = calibration.chance_of_more(answerable, 80) * (rows < ends[1])[:, None]
        calibration.fit_odds(fuser.calibrator, answerable, more, 150)
        count = max(len(rows) // 2, 20)
        misfits = self._judge(
            [
                source.misfits(*self._random_questions(count // 2), problem.valid)
                for source in (served, bare)
            ]
            + [fold.misfits(*self._random_questions(count // 8, newcomers), hidden)]
        )
        asked = both_ways(problem.train[rng.integers(problem.size.facts, size=count // 4)]).T.copy()
        complete = self._judge(
            [source.unanswerable(asked[0], asked[1], problem.valid) for source in (served, bare)]
        )
        kinds = [
            (answerable, True, 1 - MISFITS - COMPLETE),
            (misfits, False, MISFITS),
            (complete, False, COMPLETE),
        ]
        calibration.fit_gate(fuser.calibrator, kinds, 200)
        outcomes = (
            some.relation,
            some.hidden,
            ranking_fit.reciprocal_ranks(scores, some),
            calibration.best_probability(fuser.calibrator, answerable),
            answerable.right[:, 0] > 0,
        )
        if (kept := rows < ends[0]).any():
            self.held_out = HeldOut(*(column[kept].cpu().numpy() for column in outcomes))
        return self._quality(some, scores, rows < ends[0], misfits, complete)

    def _fold(self, plan: Plan) -> tuple[Source, Ints, Flags]:
        """A graph and its statistics without some training facts; those facts; the newcomers."""
        train, entities = self.problem.train, self.problem.graph.entities
        newcomers, hidden = hide_newcomers(train, entities, NEWCOMERS, self.rng)
        hidden |= (self.rng.random(len(train)) < FOLD) & ~newcomers[train[:, ::2]].any(1)
        graph, edges = (
            Graph(train[~hidden], entities),
            self.rng.permutation(both_ways(train[~hidden])),
        )
        return (
            Source(graph, count_statistics(graph, edges, self.rules, plan.counted)),
            train[hidden],
            newcomers,
        )

    def _random_questions(self, count: int, about: Flags | None = None) -> tuple[Ints, Ints]:
        size = self.problem.size
        among = (
            np.flatnonzero(about) if about is not None and about.any() else np.arange(size.entities)
        )
        return self.rng.choice(among, count), self.rng.integers(size.relations, size=count)

    @torch.no_grad()
    def _judge(self, parts: list[Examples]) -> Judged:
        lists = Lists.of(Examples.join(parts), self.device)
        chunks = map(lists.take, lists.everything().split(ranking_fit.CHUNK))
        judged = [
            Judged.of(
                self.fuser.score(one.features, one.mask, one.relation),
                one.features,
                one.right,
                one.hidden,
            )
            for one in chunks
        ]
        return Judged(*(torch.cat(column) for column in zip(*judged, strict=True)))

    def _quality(
        self, lists: Lists, scores: Tensor, held_out: Tensor, misfits: Judged, complete: Judged
    ) -> dict[str, float]:
        def confident(questions: Judged) -> Tensor:
            return (
                (calibration.best_probability(self.fuser.calibrator, questions) >= CONFIDENT)
                .float()
                .mean()
            )

        quality = {
            "valid_mrr": ranking_fit.reciprocal_ranks(scores, lists)[held_out].sum()
            / lists.hidden[held_out].sum(),
            "confident_on_misfits": confident(misfits),
            "confident_on_complete": confident(complete),
            "trust": self.fuser.trust,
        }
        return {name: float(value) for name, value in quality.items() if value.isfinite()}

"""Scores joined questions with guesses, beside a beam search over the network's scores (CQD).

    python -m benchmarks.joins.guessed DATA MODEL [--split valid] [--queries 200]

Queries are drawn backwards from an answer, as in Query2Box. An answer is scored if only the
split's facts lead to it, ranked among the entities that are no answer. One that is not among
the results counts 0.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

import numpy as np
from scipy.special import expit, softmax

from kgbrain.answering.brain import Brain
from kgbrain.answering.complete import complete
from kgbrain.answering.query import query
from kgbrain.knowledge import Knowledge
from kgbrain.schemas.meanings import JoinedQuery
from kgbrain.schemas.requests import MAX_ITEMS, Query
from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import CONFIDENT, Question, Statement, Triple
from kgbrain_model.folder import Model, load_model
from kgbrain_model.inference.loaded_model import LoadedModel
from kgbrain_model.inference.runtime import Scorer
from kgbrain_training.data.folder import read_split

SHAPES = {"2p": [2], "3p": [3], "2i": [1, 1], "3i": [1, 1, 1]}  # the length of each branch
MOST_ANSWERS = 100
BEAM = 32

Step = tuple[str, bool]  # a relation, and whether it leads from the tail
Branch = tuple[str, tuple[Step, ...]]  # from an entity to the answer
Link = Callable[[str, Step], np.ndarray]  # every entity's score from 0 to 1


class Edges:
    def __init__(self, facts: Iterable[Triple]) -> None:
        self.of: defaultdict[str, defaultdict[Step, set[str]]] = defaultdict(
            lambda: defaultdict(set)
        )
        for head, relation, tail in facts:
            self.of[head][relation, False].add(tail)
            self.of[tail][relation, True].add(head)

    def answers(self, branches: list[Branch]) -> set[str]:
        ends = []
        for anchor, steps in branches:
            reached = {anchor}
            for step in steps:
                reached = {other for one in reached for other in self.of[one].get(step, ())}
            ends.append(reached)
        return set.intersection(*ends)

    def branch_to(self, entity: str, length: int, rng: random.Random) -> Branch:
        steps: list[Step] = []
        for _ in range(length):
            relation, inverse = back = rng.choice(sorted(self.of[entity]))
            entity = rng.choice(sorted(self.of[entity][back]))
            steps.insert(0, (relation, not inverse))
        return entity, tuple(steps)


def draw(whole: Edges, stored: Edges, lengths: list[int], count: int) -> list[list[Branch]]:
    rng, entities, drawn = random.Random(0), sorted(whole.of), list[list[Branch]]()
    while len(drawn) < count:
        answer = rng.choice(entities)
        branches = [whole.branch_to(answer, length, rng) for length in lengths]
        steps = branches[0][1]
        turns_back = any(a == (b[0], not b[1]) for a, b in pairwise(steps))
        if not turns_back and len(set(branches)) == len(branches):
            answers = whole.answers(branches)
            is_known = all(anchor in stored.of for anchor, _ in branches)
            if is_known and len(stored.answers(branches)) < len(answers) <= MOST_ANSWERS:
                drawn.append(branches)
    return drawn


def patterns(branches: list[Branch]) -> list[list[str]]:
    where = []
    for anchor, steps in branches:
        ends = [anchor, *(f"?v{at}" for at in range(len(steps) - 1)), "?x"]
        for start, (relation, inverse), end in zip(ends, steps, ends[1:], strict=False):
            where.append([end, relation, start] if inverse else [start, relation, end])
    return where


def reciprocal_rank(scores: dict[str, float], hard: set[str], answers: set[str]) -> float:
    wrong = np.array([score for name, score in scores.items() if name not in answers])
    return fmean(
        1 / (1 + (wrong > scores[name]).sum() + (wrong == scores[name]).sum() / 2)
        if name in scores
        else 0.0
        for name in hard
    )


class Cqd:
    """Arakelyan et al. (2021), with the product t-norm and several ways to scale the scores."""

    def __init__(self, model: Model, stored: Edges) -> None:
        self._vocabulary, self._stored = model.vocabulary, stored
        self._scorer = Scorer(model.path)
        self._names = list(model.vocabulary.entities)[: len(model.embeddings.codes)]
        self._rows = {name: row for row, name in enumerate(self._names)}

    def scores(self, branches: list[Branch]) -> dict[str, dict[str, float]]:
        raw = cache(self._network)

        def knowing(entity: str, step: Step) -> np.ndarray:
            known = self._stored.of[entity].get(step, ())
            rows = [self._rows[name] for name in known if name in self._rows]
            scaled = np.minimum(softmax(raw(entity, step)) * max(len(rows), 1), 0.999)
            scaled[rows] = 1
            return scaled

        links: dict[str, Link] = {
            "sigmoid": lambda *asked: expit(raw(*asked)),
            "min-max": lambda *asked: (raw(*asked) - raw(*asked).min()) / np.ptp(raw(*asked)),
            "softmax": lambda *asked: softmax(raw(*asked)),
            "softmax, stored facts at 1": knowing,
        }
        return {name: self._search(branches, link) for name, link in links.items()}

    def _search(self, branches: list[Branch], link: Link) -> dict[str, float]:
        total = np.ones(len(self._names))
        for anchor, (first, *others) in branches:
            scores = link(anchor, first)
            for step in others:
                beam = np.argsort(-scores)[:BEAM]
                scores = np.max([scores[at] * link(self._names[at], step) for at in beam], axis=0)
            total *= scores
        return dict(zip(self._names, total.tolist(), strict=True))

    def _network(self, entity: str, step: Step) -> np.ndarray:
        if entity not in self._rows:
            return np.linspace(0, 1e-9, len(self._names))
        relation = 2 * self._vocabulary.relations[step[0]] + step[1]
        scores = self._scorer.retrieve(np.array([self._rows[entity]]), np.array([relation]))
        return scores[0].astype(np.float64)


def cpu_ms(call: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    call(*arguments)
    return 1000 * (time.process_time() - started)


def main(data: Path, model_path: Path, split: str, queries: int) -> None:
    told = read_split(data, "train") + (read_split(data, "valid") if split == "test" else [])
    stored, whole = Edges(told), Edges(told + read_split(data, split))
    model = load_model(model_path)
    knowledge = Knowledge.of((Statement(*fact) for fact in told), {})
    brain = Brain(knowledge, LoadedModel.of(model), AnswerSettings())
    cqd = Cqd(model, stored)
    for shape, lengths in SHAPES.items():
        figures: defaultdict[str, list[float]] = defaultdict(list)
        joined, plain, confident = [], [], []
        for branches in draw(whole, stored, lengths, queries):
            answers = whole.answers(branches)
            hard = answers - stored.answers(branches)
            body = {"where": patterns(branches), "select": ["?x"], "guess": True}
            results = query(brain, JoinedQuery.model_validate(body | {"k": MAX_ITEMS})).results
            ours = {result.bindings["?x"]: result.probability for result in results}
            for name, scores in {"kgbrain": ours, **cqd.scores(branches)}.items():
                figures[name].append(reciprocal_rank(scores, hard, answers))
            guessed = (result for result in results if result.basis == "guess")
            confident += [
                (result.probability, result.bindings["?x"] in hard)
                for result in guessed
                if result.probability >= CONFIDENT
            ]
            joined.append(cpu_ms(query, brain, JoinedQuery.model_validate(body)))
            subject, relation, inverse = Question(branches[0][0], *branches[0][1][0])
            question = {"tail" if inverse else "head": subject, "include_known": False}
            plain.append(cpu_ms(complete, brain, Query(relation=relation, **question)))
        report = {f"MRR, {name}": fmean(values) for name, values in figures.items()}
        report |= {"p50, CPU ms": median(joined), "p50 of a question, CPU ms": median(plain)}
        if confident:
            claimed, right = np.mean(confident, axis=0).tolist()
            report |= {"confident": len(confident), "claimed": claimed, "right": right}
        print(
            shape, json.dumps({key: round(value, 3) for key, value in report.items()}), flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("model_path", type=Path, metavar="model")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--queries", type=int, default=200, help="of each shape")
    main(**vars(parser.parse_args()))

"""How well the meanings of one relation's subjects foretell their answers.

Each way of weighing the cases is tried on every case in turn, with that case left out. A guess
averages the ways by how well they did, from a prior under which meaning may say nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Floats, Ints

MOST_LEFT_OUT = 128
SAYS_NOTHING = 0.25  # the prior chance
# Where a subject has one answer: how much the nearest cases of an answer count over its others,
# and how sharply the answers' likenesses then tell them apart.
FOCUSES, SHARPNESSES = (1.0, 5.0), (8.0, 16.0, 32.0)
VOTE_FOCUSES = (2.0, 4.0, 8.0, 16.0)  # where it has several, and the cases vote on each
RIDGE = 4.0  # and the penalty of a regression, which has as much say as the votes
SLIP = 0.05  # the share of subjects that go their own way, however well meaning does
DOUBT = 0.25  # imagined cases whose answer is new
EVEN = 2.0  # imagined cases of each answer: two against one is no trend
ONE_ANSWER = 1.2  # answers a subject, up to which a relation is a choice among its answers


class Likely(NamedTuple):
    """For each answer."""

    probability: Floats
    nearest: Ints  # the case most like the word, among those that have the answer
    likeness: Floats  # of that case: 0 if it is as near as cases are to one another, 1 if the same


class Likeness:
    def __init__(self, vectors: Floats, has_answer: Floats, unlisted: int = 0) -> None:
        """`has_answer` is [cases, answers], of 0 and 1. `unlisted` facts have other answers."""
        self._vectors, self._has = vectors, has_answer
        cases, facts = len(vectors), float(has_answer.sum()) + unlisted
        self.shares = has_answer.mean(axis=0)
        self.is_choice = facts <= ONE_ANSWER * cases
        # What all the cases have in common, as things in a kitchen do, tells none from another.
        self._centre = vectors.mean(axis=0)
        self._centred = self._from_centre(vectors)
        self._usual = (cases * float(self._centre @ self._centre) - 1) / max(cases - 1, 1)
        alone = float(has_answer[:, has_answer.sum(axis=0) == 1].sum())
        self._familiar = 1 - (alone + unlisted + DOUBT) / (facts + 2 * DOUBT)
        self._posterior = self._leave_one_out()
        self.is_borne_out = bool(self._posterior[0] < self._posterior[1:].sum())
        self._regression = None if self.is_choice else self._regress()

    def of(self, vector: Floats) -> Likely:
        cosines = self._from_centre(vector[None]) @ self._centred.T
        ways = np.concatenate(list(self._ways(cosines, np.ones_like(cosines))))
        plain = np.where(self._has, (self._vectors @ vector)[:, None], -1)
        probability = self._posterior @ ways
        if self._regression is not None:
            fitted = (self.shares + cosines[0] @ self._regression).clip(0, 1)
            probability += (1 - self._posterior[0]) * (fitted - probability) / 2
        probability *= self._familiar
        likeness = (plain.max(axis=0) - self._usual) / max(1 - self._usual, 1e-3)
        return Likely(probability, plain.argmax(axis=0), likeness)

    def _regress(self) -> Floats:
        """[cases, answers]. Unlike votes, ridge regression counts near-copies of a case once."""
        gram = self._centred @ self._centred.T + RIDGE * np.eye(len(self._has), dtype=np.float32)
        return np.linalg.solve(gram, self._has - self.shares).astype(np.float32)

    def _from_centre(self, vectors: Floats) -> Floats:
        centred = vectors - self._centre
        scaled: Floats = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(0.1)
        return scaled

    def _ways(self, cosines: Floats, heard: Floats) -> Iterator[Floats]:
        """[words, answers] for each way, from the cases that are `heard`. The first is blind."""
        counts = heard @ self._has
        overall: Floats = counts / heard.sum(axis=1, keepdims=True)
        if self.is_choice:
            padded = counts + EVEN * (counts > 0)
            overall = padded / padded.sum(axis=1, keepdims=True).clip(1)
        yield overall
        for focus in FOCUSES if self.is_choice else VOTE_FOCUSES:
            weights = heard * np.exp(focus * cosines)
            votes = weights @ self._has
            if not self.is_choice:
                yield (1 - SLIP) * votes / weights.sum(axis=1, keepdims=True) + SLIP * overall
                continue
            likeness = np.log((votes / counts.clip(1)).clip(1e-30)) / focus
            for sharpness in SHARPNESSES:
                odds = overall * np.exp(
                    sharpness * (likeness - likeness.max(axis=1, keepdims=True))
                )
                shares = odds / odds.sum(axis=1, keepdims=True).clip(1e-30)
                yield (1 - SLIP) * shares + SLIP * overall

    def _leave_one_out(self) -> Floats:
        ways = len(FOCUSES) * len(SHARPNESSES) if self.is_choice else len(VOTE_FOCUSES)
        prior = np.array([SAYS_NOTHING] + [(1 - SAYS_NOTHING) / ways] * ways, np.float32)
        # An answer that only the case left out has could not be foretold in any way.
        told = self._has * (self._has.sum(axis=0) > 1)
        left_out = np.flatnonzero(told.any(axis=1))[:MOST_LEFT_OUT]
        heard = np.ones((len(left_out), len(told)), np.float32)
        heard[np.arange(len(left_out)), left_out] = 0
        foretold = self._ways(self._centred[left_out] @ self._centred.T, heard)
        fit = np.array([self._fit(way, told[left_out]) for way in foretold])
        posterior: Floats = prior * np.exp(fit - fit.max())
        posterior /= posterior.sum()
        return posterior

    def _fit(self, foretold: Floats, told: Floats) -> float:
        """The log-likelihood. A case's answers go together, so they count as one."""
        logs = told * np.log(foretold.clip(1e-9))
        if not self.is_choice:  # then each answer that it lacks is news too
            logs += (1 - told) * np.log((1 - foretold).clip(1e-3))
        return float((logs.sum(axis=1) / told.sum(axis=1)).sum())

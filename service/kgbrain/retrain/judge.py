"""Is a candidate fit to serve?"""

import heapq
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import Question, Triple, fact_hash
from kgbrain_model.folder import Model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.evaluation.ranks import filtered_ranks

MIN_JUDGED = 30
MAX_JUDGED = 2000
SANITY_FACTS = 200
NOISE = 2.0  # standard errors: an equal model is rejected about one time in forty
# Without a fair test, the share of a rival's MRR that a candidate must reach:
ON_SHARED_HOLD_OUT = 0.9
ON_OWN_HOLD_OUT = 0.8
ON_TRAINING_FACTS = 0.5
ENOUGH_HELD_OUT = 100  # facts, for a model's own figures and probabilities to mean something

Scores: TypeAlias = NDArray[np.float64]  # reciprocal rank by fact, mean of both directions


class Verdict(NamedTuple):
    accepted: bool
    reason: str
    verified: bool = False
    is_best: bool = False
    mrr: float | None = None
    serving_mrr: float | None = None
    judged_facts: int = 0


def judge(
    candidate: Model, rivals: Sequence[Model], facts: Sequence[Triple], withheld: Sequence[Triple]
) -> Verdict:
    """`rivals` are the serving model, then the best one so far if that is another.

    `facts` is the whole graph, and `withheld` the part of it that the candidate was not given.
    """
    models = [candidate, *rivals]
    unseen = ~np.any([model.was_fitted_on(withheld) for model in models], axis=0)
    judged = _sample(withheld, unseen, MAX_JUDGED)
    if not _gives_numbers(candidate, facts):
        return Verdict(False, "its scores are not finite numbers")
    if not rivals or len(judged) < MIN_JUDGED:
        return _check_sanity(candidate, rivals, facts, len(judged))
    scores, *rival_scores = _score(models, facts, judged, network_only=False)
    return compare(scores, rival_scores)


def compare(scores: Scores, rival_scores: Sequence[Scores]) -> Verdict:
    """Each step within noise could add up to a long way down, so the best model is a rival too."""
    mrr, serving_mrr = float(scores.mean()), float(rival_scores[0].mean())
    accepted, reason = True, f"MRR {mrr:.3f} against the serving model's {serving_mrr:.3f}"
    for name, rival in zip(("serving model", "best model so far"), rival_scores, strict=False):
        if _is_worse(scores, rival):
            accepted, reason = False, f"MRR {mrr:.3f} is below the {rival.mean():.3f} of the {name}"
            break
    is_best = all(mrr >= rival.mean() for rival in rival_scores)
    reason += f", on {len(scores)} facts that neither was fitted on"
    return Verdict(accepted, reason, True, is_best, mrr, serving_mrr, len(scores))


def _check_sanity(
    candidate: Model, rivals: Sequence[Model], facts: Sequence[Triple], unseen: int
) -> Verdict:
    """Without a fair test, still catch a candidate that is much worse."""
    if not rivals:
        return Verdict(True, "there is no model to compare it with", is_best=True)
    for rival in rivals:
        for find_fault in (_fault_on_held_out_facts, _fault_on_training_facts):
            if fault := find_fault(candidate, rival, facts):
                return Verdict(False, fault)
    return Verdict(True, f"it passed the sanity checks; only {unseen} facts could judge it")


def _fault_on_held_out_facts(candidate: Model, rival: Model, facts: Sequence[Triple]) -> str | None:
    """These facts have not trained a network, but may have stopped one or fitted a fuser."""
    unlearnt = _unlearnt(candidate, facts)
    asked = _sample(facts, unlearnt & _unlearnt(rival, facts), MAX_JUDGED)
    if len(asked) >= MIN_JUDGED:
        scores, rival_scores = _score([candidate, rival], facts, asked, network_only=False)
        share = ON_SHARED_HOLD_OUT
    else:  # the rival's held-out facts are not in the store, but its figure for them is known
        asked = _sample(facts, unlearnt, MAX_JUDGED)
        rivals_held_out = len(rival.fact_ids.fitted) - len(rival.fact_ids.memorised)
        if len(asked) < MIN_JUDGED or rivals_held_out < ENOUGH_HELD_OUT:
            return None
        (scores,) = _score([candidate], facts, asked, network_only=False)
        rival_scores = np.array([rival.manifest.quality.get("valid_mrr", 0.0)])
        share = ON_OWN_HOLD_OUT
    return _shortfall(scores, rival_scores, share, "on held-out facts")


def _fault_on_training_facts(candidate: Model, rival: Model, facts: Sequence[Triple]) -> str | None:
    asked = _sample(
        facts, candidate.was_fitted_on(facts) & rival.was_fitted_on(facts), SANITY_FACTS
    )
    if len(asked) < MIN_JUDGED:
        return None
    scores, rival_scores = _score([candidate, rival], facts, asked, network_only=True)
    return _shortfall(
        scores, rival_scores, ON_TRAINING_FACTS, "on training facts, by its network alone"
    )


def _shortfall(scores: Scores, rival: Scores, share: float, where: str) -> str | None:
    if not _is_worse(scores, share * rival):
        return None
    return f"MRR {scores.mean():.3f} {where}, where an earlier model has {rival.mean():.3f}"


def _unlearnt(model: Model, facts: Sequence[Triple]) -> NDArray[np.bool_]:
    learnt = set(model.vocabulary.decode(model.fact_ids.memorised.tolist()))
    return np.fromiter((fact not in learnt for fact in facts), np.bool_, len(facts))


def _gives_numbers(model: Model, facts: Sequence[Triple]) -> bool:
    sample = facts[:: len(facts) // MIN_JUDGED + 1]
    rankings = Predictor.of_facts(model, sample).rank([Question(h, r) for h, r, _ in sample])
    numbers = [(guess.score, guess.probability) for ranking in rankings for guess in ranking.top(3)]
    return bool(np.isfinite(numbers).all())


def _sample(facts: Sequence[Triple], chosen: NDArray[np.bool_], size: int) -> list[Triple]:
    return heapq.nsmallest(size, compress(facts, chosen), key=fact_hash)


def _score(
    models: Sequence[Model], facts: Sequence[Triple], asked: list[Triple], *, network_only: bool
) -> list[Scores]:
    hidden = set(asked)
    graph = [fact for fact in facts if fact not in hidden]
    links = AnswerSettings.load().instance_relations
    predictors = (Predictor.of_facts(model, graph, instance_relations=links) for model in models)
    ranks = [filtered_ranks(one, asked, network_only=network_only) for one in predictors]
    return [(1 / rank).mean(axis=1) for rank in ranks]


def _is_worse(scores: Scores, rival: Scores) -> bool:
    """A paired test. Facts, not questions, are its independent units."""
    gain = scores - rival
    return not gain.mean() >= -NOISE * gain.std(ddof=1) / np.sqrt(len(gain))

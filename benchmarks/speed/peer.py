"""PyKEEN, with a ComplEx model as wide as our network.

It trains against all entities with cross-entropy and Adagrad, and with inverse relations, which is
its quickest way to a good MRR that we know. It is timed in this process, on every core.
"""

import logging
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.predict import predict_target
from pykeen.training import LCWATrainingLoop, TrainingCallback
from pykeen.triples import TriplesFactory

from benchmarks.speed.timing import Figures, spread, timed
from kgbrain_training.data.folder import read_split

COMPLEX_WIDTH = 100
BATCH, RATE, SCALE = 1000, 0.1, 1e-3
RANKED_AT_ONCE = 256
PREDICTIONS = 200


class _OutOfTimeError(Exception):
    pass


class _Deadline(TrainingCallback):
    def __init__(self, minutes: float) -> None:
        super().__init__()
        self._deadline = time.monotonic() + 60 * minutes

    def post_batch(self, *_: object, **__: object) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTimeError


class Peer:
    def __init__(self, data: Path) -> None:
        logging.getLogger("pykeen").setLevel(logging.ERROR)
        train, valid, test = (
            np.array(read_split(data, name)) for name in ("train", "valid", "test")
        )
        # Entities that only the held-out facts name are ranked too, as they are in our figures.
        names = TriplesFactory.from_labeled_triples(np.concatenate([train, valid, test]))
        ids = {"entity_to_id": names.entity_to_id, "relation_to_id": names.relation_to_id}
        self._train = TriplesFactory.from_labeled_triples(train, create_inverse_triples=True, **ids)
        self._valid, self._test = names.map_triples(valid), names.map_triples(test)
        self._asked = np.random.default_rng(0).permutation(test)[:PREDICTIONS].tolist()
        self._model = ComplEx(
            triples_factory=self._train,
            embedding_dim=COMPLEX_WIDTH,
            loss="crossentropy",
            regularizer=None,
            entity_initializer=_small,
            relation_initializer=_small,
            random_seed=0,
        )

    def train(self, minutes: float, weights: Path) -> None:
        loop = LCWATrainingLoop(
            model=self._model,
            triples_factory=self._train,
            optimizer="adagrad",
            optimizer_kwargs={"lr": RATE},
            automatic_memory_optimization=False,
        )
        with suppress(_OutOfTimeError):
            loop.train(
                self._train,
                10_000,
                BATCH,
                use_tqdm=False,
                callbacks=_Deadline(minutes),
                pin_memory=False,
            )
        torch.save(self._model.state_dict(), weights)

    def load(self, weights: Path) -> None:
        self._model.load_state_dict(torch.load(weights))

    def evaluate(self) -> Figures:
        started = time.perf_counter()
        results = RankBasedEvaluator().evaluate(
            self._model,
            self._test,
            batch_size=RANKED_AT_ONCE,
            additional_filter_triples=[self._train.mapped_triples, self._valid],
            use_tqdm=False,
        )
        return {
            "PyKEEN's evaluator, s": time.perf_counter() - started,
            "PyKEEN's MRR": results.get_metric("both.realistic.inverse_harmonic_mean_rank"),
        }

    def predict(self) -> Figures:
        def best_ten(fact: list[str]) -> object:
            asked = {"head": fact[0], "relation": fact[1]}
            scores = predict_target(self._model, **asked, triples_factory=self._train)
            return scores.filter_triples(self._train).df.head(10)

        return spread("PyKEEN's predict_target", timed(best_ten, self._asked))


def _small(weights: torch.Tensor) -> torch.Tensor:
    return SCALE * torch.randn_like(weights)

"""Times a network on this machine, so that a run with a deadline can plan around it."""

import copy
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

from kgbrain_model.features.shortlist import SHORTLIST
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.embeddings.models import encode
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.triple_scores import shortlist_scores

CENTRES, QUESTIONS = 256, 16
TRIES, ENOUGH_SECONDS = 6, 0.25


class Costs(NamedTuple):
    """In seconds."""

    encoding: float  # the whole graph
    question: float  # the decoder's share of one, on the CPU, where the fuser is fitted

    @classmethod
    @torch.no_grad()
    def of(cls, trainer: Trainer) -> "Costs":
        network, sampler = trainer.average.network, trainer.sampler
        some = sampler.all_entities[: CENTRES if network.hops == 1 else None]
        encoding = _seconds(
            partial(encode, network, sampler, some, trainer.recipe.full_fan_out), trainer.device, 2
        )
        decoder = copy.deepcopy(network.decoder).cpu()
        vectors = torch.ones(QUESTIONS, network.relations.shape[1])
        ask: Callable[[], object] = partial(decoder, vectors, vectors, vectors)
        if isinstance(decoder, TripleDecoder):
            lists = torch.zeros(QUESTIONS, SHORTLIST, dtype=torch.long)
            ask = partial(shortlist_scores, decoder, vectors, vectors, vectors, lists)
        question = _seconds(ask, vectors.device, 2) / QUESTIONS
        return cls(encoding * len(network.entities) / len(some), question)


def stage_paces(trainer: Trainer, training_set: TrainingSet) -> list[float]:
    """Seconds for a step of each stage, timed on a trainer that is then thrown away."""
    stages, paces = len(trainer.recipe.stages), []
    with torch.random.fork_rng([trainer.device] if trainer.device.type == "cuda" else []):
        spare = Trainer(training_set, trainer.recipe, trainer.seed, trainer.device)
        for stage in range(stages):
            spare.follow(Schedule(tuple(0 if at < stage else 1 << 30 for at in range(stages - 1))))
            paces.append(_seconds(spare.step, spare.device, TRIES))
    return paces


def _seconds(work: Callable[[], object], device: torch.device, tries: int) -> float:
    """The quickest of a few tries, since the first ones load kernels. A slow CPU gets fewer."""
    times: list[float] = []
    while len(times) < tries and (device.type == "cuda" or sum(times) < ENOUGH_SECONDS):
        started = time.monotonic()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.monotonic() - started)
    return min(times)

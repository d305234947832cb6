"""What a decoder that scores whole triples can afford: a few candidates for each question."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from kgbrain_model.networks.architecture import MASKED
from kgbrain_model.networks.decoders.base import Decoder, TripleDecoder

SHARED_CANDIDATES = 32
QUESTIONS_AT_ONCE = 32
FEATURES_AT_ONCE = 1 << 21


def training_scores(
    decoder: Decoder, subjects: Tensor, relations: Tensor, candidates: Tensor, targets: Tensor
) -> Tensor:
    """[B, C]. A chunk of questions scores its `targets`, and a sample standing for the rest."""
    if not isinstance(decoder, TripleDecoder):
        scores: Tensor = decoder(subjects, relations, candidates)
        return scores
    questions, offered = decoder.of_question(subjects, relations), decoder.of_candidates(candidates)
    chunks, few = questions.split(QUESTIONS_AT_ONCE), min(SHARED_CANDIDATES, len(candidates))
    columns = torch.rand(len(chunks), len(candidates), device=targets.device).topk(few).indices
    shared = offered.index_select(0, columns.flatten()).split(few)
    sampled = torch.cat([decoder.match(*pair) for pair in zip(chunks, shared, strict=True)])
    on_target = decoder.match(questions, offered.index_select(0, targets).unsqueeze(1))
    rows = torch.arange(len(targets), device=targets.device) // QUESTIONS_AT_ONCE
    return (
        torch.full((len(targets), len(candidates)), MASKED, device=targets.device)
        .scatter(1, columns[rows], sampled.float() + math.log(len(candidates) / few))
        .scatter(1, targets.unsqueeze(1), on_target.float())
    )


def own_scores(decoder: Decoder, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
    """As `decoder.each`. A CPU takes a few questions at a time, whose features fit its cache."""
    if not (isinstance(decoder, TripleDecoder) and candidates.is_cpu):
        return decoder.each(subjects, relations, candidates)
    chunks = _in_chunks(decoder, subjects, relations, candidates)
    return torch.cat([decoder.each(*chunk) for chunk in chunks])


def shortlist_scores(
    decoder: TripleDecoder, subjects: Tensor, relations: Tensor, entities: Tensor, lists: Tensor
) -> Tensor:
    """[B, S]: the scores of each question's own list of entities."""
    scores = subjects.new_empty(lists.shape)  # small results, if kept, would fragment the heap
    for few, one, other, some in _in_chunks(decoder, scores, subjects, relations, lists):
        few.copy_(decoder.each(one, other, entities[some]))
    return scores


def _in_chunks(decoder: TripleDecoder, *parts: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Each part has a row for each question. The last one has a column for each candidate."""
    at_once = max(1, FEATURES_AT_ONCE // (parts[-1].shape[1] * len(decoder.out)))
    return zip(*(part.split(at_once) for part in parts), strict=True)

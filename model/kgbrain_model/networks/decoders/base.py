"""The decoder interfaces. A higher score is always better."""

from torch import Tensor, nn

from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.dropout import kept_among


class Decoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()

    def forward(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """[B, width], [B, width], [C, width] -> [B, C]."""
        raise NotImplementedError

    def each(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """The same, where each question has its own candidates: [B, C, width]."""
        raise NotImplementedError


class QueryDecoder(Decoder):
    """Turns a question into one vector, so that one product scores every entity."""

    def query(self, subjects: Tensor, relations: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return self.query(subjects, relations) @ candidates.T

    def each(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return (candidates @ self.query(subjects, relations).unsqueeze(2)).squeeze(2)


class TripleDecoder(Decoder):
    """Scores whole triples: relu(the question's features + the candidate's) · `out`.

    So a candidate's features serve every question, and the reverse.
    """

    out: Tensor  # [features]

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.feature_dropout = shape.feature_dropout

    def of_question(self, subjects: Tensor, relations: Tensor) -> Tensor:
        """[B, width], [B, width] -> [B, features]."""
        raise NotImplementedError

    def of_candidates(self, candidates: Tensor) -> Tensor:
        """[..., width] -> [..., features]."""
        raise NotImplementedError

    def match(self, questions: Tensor, candidates: Tensor) -> Tensor:
        """Features [B, features], and [C, features] or [B, C, features] -> [B, C]."""
        active = (questions.unsqueeze(1) + candidates).relu_()
        if self.training and self.feature_dropout:  # a question's candidates share one mask
            kept = kept_among(questions, self.feature_dropout) * self.out
            return (active * kept.unsqueeze(1)).sum(2) / (1 - self.feature_dropout)
        return (active @ self.out.unsqueeze(1)).squeeze(2)

    def forward(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return self.match(self.of_question(subjects, relations), self.of_candidates(candidates))

    def each(self, subjects: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        return self.forward(subjects, relations, candidates)

"""The shape of a network."""

from dataclasses import dataclass

MASKED = -1e4  # a logit that a softmax gives no weight, and that stays finite in any precision
EMBEDDING_SCALE = 0.1  # of a table's first random values
NETWORK = "network"  # as a part to ablate, the whole of it


@dataclass(frozen=True)
class Architecture:
    encoder: str = "gi-kbgat"
    decoder: str = "conv-transr"
    width: int = 200
    table_width: int | None = None  # of the entity table, if a linear map narrows it to `width`
    layers: int = 1
    heads: int = 2
    channels: int = 16
    kernel: int = 3
    permutations: int = 1
    attention_dropout: float = 0.0
    input_dropout: float = 0.2
    feature_dropout: float = 0.0
    hidden_dropout: float = 0.2
    ablate: tuple[str, ...] = ()
    words: int = 0  # the width of the word vectors that it reads
    word_hidden: int = 400
    word_dropout: float = 0.1
    table_dropout: float = 0.5  # of whole rows, where it reads words; at 1 it reads no table

    @property
    def is_left_out(self) -> bool:
        """Then ComplEx gives the scores in the network's place."""
        return NETWORK in self.ablate

"""Facts, labels and questions, by name."""

from hashlib import blake2b
from typing import NamedTuple

Triple = tuple[str, str, str]  # head, relation, tail

# A fact stated with less confidence is a known answer, but neither evidence nor training data.
BELIEVED = 0.5
# An answer at this probability makes a reply `confident`.
CONFIDENT = 0.5


class Statement(NamedTuple):
    """A triple with all that can be said about it. Times are Unix seconds."""

    head: str
    relation: str
    tail: str
    confidence: float = 1.0
    denied: bool = False
    expires_at: float | None = None  # set on a sighting; see `lifetime`
    source: str | None = None
    updated_at: float | None = None

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail


class Interval(NamedTuple):
    """A stretch of the history: the same sighting, or the same search, made again and again."""

    first_seen: float
    latest: Statement


def lifetime(seconds: float) -> float:
    """An `expires_at` that lies so long after the statement is written, whatever clocks say."""
    return -seconds


def expiry(ttl_seconds: float, observed_at: float | None) -> float:
    return lifetime(ttl_seconds) if observed_at is None else observed_at + ttl_seconds


class Label(NamedTuple):
    """What people call an entity or a relation, and what it is."""

    text: str  # empty where the id has only a description
    aliases: tuple[str, ...] = ()
    description: str | None = None

    def over(self, old: "Label | None") -> "Label":
        """What stands once this is written over `old`.

        Names and descriptions often come in separate files, so each leaves the other in place.
        An empty description drops the old one.
        """
        if old and self.description is None:
            return self._replace(description=old.description)
        if old and self.description and not (self.text or self.aliases):
            return old._replace(description=self.description)
        return self._replace(description=self.description or None)


class Question(NamedTuple):
    """(subject, relation, ?), or (?, relation, subject) when `inverse`."""

    subject: str
    relation: str
    inverse: bool = False

    def answered_by(self, entity: str) -> Triple:
        if self.inverse:
            return entity, self.relation, self.subject
        return self.subject, self.relation, entity


def fact_hash(triple: Triple) -> int:
    """Uniform in [0, 2**64), and the same in every process and release."""
    return int.from_bytes(blake2b("\t".join(triple).encode(), digest_size=8).digest())

"""Tells whether one state of a store has grown from another, with no look at the log.

A writer's commits lie on one line of history, since it never commits to a store that has lost one
of them. So whatever holds a later commit of that writer holds the earlier ones too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

MOST_WRITERS, MOST_DECISIONS = 32, 16


@dataclass(frozen=True)
class Lineage:
    origin: str = ""  # names the store from its making on; empty until the first commit
    height: int = 0  # how many commits there have been
    writers: Mapping[str, int] = field(default_factory=dict)  # each one's last, the newest last
    horizon: int = 0  # the last commit of any writer that is no longer listed
    decisions: tuple[str, ...] = ()  # one for each restore or recovery, the newest last
    erasures: int = 0  # forgets and drops; the common graph counts those of named ones too

    @property
    def decision(self) -> str:
        return self.decisions[-1] if self.decisions else ""

    def extended(self, writer: str, erases: bool = False) -> Lineage:
        height = self.height + 1
        writers = [*(pair for pair in self.writers.items() if pair[0] != writer), (writer, height)]
        horizon = writers.pop(0)[1] if len(writers) > MOST_WRITERS else self.horizon
        erasures = self.erasures + erases
        return replace(
            self, height=height, writers=dict(writers), horizon=horizon, erasures=erasures
        )

    def decided(self, decision: str, known: Lineage) -> Lineage:
        """It lists the decisions that are `known` too, so that none can pass for new again."""
        decisions = dict.fromkeys((*known.decisions, *self.decisions, decision))
        erasures = max(self.erasures, known.erasures)
        return replace(self, decisions=tuple(decisions)[-MOST_DECISIONS:], erasures=erasures)

    def commits_apart_from(self, other: Lineage) -> int:
        """At most."""
        shared = (min(last, other.writers.get(writer, 0)) for writer, last in self.writers.items())
        return self.height - max(shared, default=0)


@dataclass(frozen=True)
class Position:
    """A state of a store."""

    revision: int
    lineage: Lineage

    def leads_to(self, later: Position) -> bool:
        """By writes and compactions, or because an operator has decided so."""
        old, new = self.lineage, later.lineage
        if not (self.revision or old.height) or new.decision not in ("", *old.decisions):
            return True
        if new.origin != old.origin or later.revision < self.revision or new.height < old.height:
            return False
        writer = next(reversed(list(old.writers)), "")
        return old.height <= max(new.writers.get(writer, 0), new.horizon)

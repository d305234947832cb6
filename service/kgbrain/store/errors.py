"""What can go wrong with a store."""

from kgbrain.schemas.replies import Kind
from kgbrain_model.errors import KgbrainError
from kgbrain_model.names import excerpt


class StoreError(KgbrainError):
    """A store is missing, damaged, from a newer release or not durable."""


class StoreUnavailableError(StoreError):
    """A store is down, paused or full. A write that ends so may or may not have been made."""


class UnknownRuleError(KgbrainError):
    """A rule that is to be dropped does not exist."""


class UnknownNameError(KgbrainError):
    """A write that may not create names holds a new one."""

    def __init__(self, kind: Kind, name: str) -> None:
        super().__init__(f"unknown {kind} {excerpt(name)}")
        self.kind = kind
        self.name = name

"""What a call can raise."""

from kgbrain.schemas.replies import Meaning, Problem
from kgbrain_model.errors import KgbrainError


class ClientError(KgbrainError):
    """The root of the client's errors. By itself: a reply that no kgbrain service gives."""


class UnavailableError(ClientError):
    """No answer came, retries included. A write may or may not have been stored."""


class ServiceError(ClientError):
    """The service refused the request, or failed on it."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code = problem.code

    def __str__(self) -> str:
        return f"{self.problem.detail} ({self.code})"


class UnknownNameError(ServiceError):
    """No entity or relation is called `problem.name`."""

    @property
    def suggestions(self) -> list[str]:
        """The nearest ids."""
        return self.problem.suggestions


class AmbiguousNameError(ServiceError):
    """Several entities or relations are called `problem.name`."""

    @property
    def candidates(self) -> list[Meaning]:
        """What it may mean, each with a fact that tells it from the others."""
        return self.problem.candidates


class InvalidRequestError(ServiceError):
    """The request is malformed, or past a limit."""


class AccessError(ServiceError):
    """The key is missing, wrong or read-only."""


class StartAgainError(ServiceError):
    """The changes since a listener's revision are no longer kept."""


_BY_STATUS = {
    400: InvalidRequestError,
    401: AccessError,
    403: AccessError,
    413: InvalidRequestError,
    422: InvalidRequestError,
}
_BY_CODE = {
    "start_again": StartAgainError,
    "unknown_entity": UnknownNameError,
    "unknown_relation": UnknownNameError,
    "ambiguous_entity": AmbiguousNameError,
    "ambiguous_relation": AmbiguousNameError,
}


def error_for(problem: Problem) -> ServiceError:
    return (_BY_CODE.get(problem.code) or _BY_STATUS.get(problem.status, ServiceError))(problem)

"""All that the two clients share, short of sending and sleeping: state, retries and replies."""

import os
import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx

from kgbrain.client.errors import ClientError, UnavailableError, error_for
from kgbrain.client.reading import UnreadableReplyError, reader
from kgbrain.schemas.replies import Forgotten, Problem, Written

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

BULK_TIMEOUT = 300  # seconds for a call whose work grows with its input
_DEFAULT_URL = "http://127.0.0.1:8000"
_TRY_AGAIN = {429, 502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0  # seconds
# In a problem, alone or within a batch's results. Inside a string the quotes would be escaped.
_STORE_REVISION = re.compile(rb'"store_revision":(\d+)')


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request, and how to read its reply."""

    method: str
    path: str
    read: Callable[[bytes], T]
    json: Mapping[str, object] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    least_timeout: float = 0
    of_graph: bool = True  # or of the whole service, whichever graph the client has
    is_repeatable: bool = True  # or else it is sent again only if it surely had no effect

    def asking_at_most(self, revision: int) -> "Call[T]":
        def lowered(fields: Mapping[str, Any]) -> dict[str, Any]:
            changed = dict(fields)
            if fields.get("min_revision"):
                changed["min_revision"] = min(fields["min_revision"], revision)
            if "queries" in fields:
                changed["queries"] = [lowered(query) for query in fields["queries"]]
            return changed

        return replace(self, json=self.json and lowered(self.json), params=lowered(self.params))


class Session:
    """`revision` is that of the newest write made here. No read is answered from an older one."""

    revision = 0


class HttpSession(Session, Generic[Http]):
    _http_kind: type[Http]

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        graph: str | None = None,
        timeout: float = 10,
        retries: int = 3,
    ) -> None:
        """`url`, `api_key` and `graph` default to KGBRAIN_URL, KGBRAIN_API_KEY and KGBRAIN_GRAPH.

        With no graph, it is the common one.

        `timeout` is the seconds that one attempt may wait, and `retries` the further attempts
        when the service is unavailable.
        """
        url = url or os.environ.get("KGBRAIN_URL") or _DEFAULT_URL
        if not url.startswith(("http://", "https://")):
            raise ValueError("the service's URL must start with http:// or https://")
        key = (os.environ.get("KGBRAIN_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):  # or an error would quote the key
            raise ValueError("an API key holds only printable ASCII characters")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http: Http = self._http_kind(base_url=url, headers=headers)
        self.graph = (os.environ.get("KGBRAIN_GRAPH") or None) if graph is None else graph
        self._prefix = "" if self.graph is None else graph_path(self.graph)
        self._timeout = timeout
        self._retries = retries
        self._revision_lock = threading.Lock()
        self._recent_writes: deque[tuple[float, int]] = deque(maxlen=64)  # when, and the revision

    def _path(self, call: Call[T]) -> str:
        return self._prefix + call.path if call.of_graph else call.path

    def _request(self, call: Call[T]) -> httpx.Request:
        return self._http.build_request(
            call.method,
            self._path(call),
            json=None if call.json is None else given(call.json),
            params=given(call.params),
            content=call.content,
            headers=call.headers,
            timeout=httpx.Timeout(max(self._timeout, call.least_timeout), connect=self._timeout),
        )

    def _rebased(
        self, call: Call[T], outcome: httpx.Response | httpx.RequestError, sent_at: float
    ) -> Call[T] | None:
        """The call to make instead, if the store has never reached the revision that it asked for.

        That revision was then of another store. This one's newest covers our writes to it.
        """
        found = isinstance(outcome, httpx.Response) and _STORE_REVISION.search(outcome.content)
        if not found:
            return None
        with self._revision_lock:
            since: list[int] = [made for at, made in self._recent_writes if at >= sent_at]
            self.revision = max([int(found[1]), *since])
        rebased = call.asking_at_most(int(found[1]))
        return None if rebased == call else rebased

    def _pause(
        self, attempt: int, outcome: httpx.Response | httpx.RequestError, is_repeatable: bool = True
    ) -> float | None:
        """The seconds to wait before the next attempt, or None if this outcome is final."""
        if attempt >= self._retries or not (is_repeatable or _had_no_effect(outcome)):
            return None
        asked = ""
        if isinstance(outcome, httpx.Response):
            if outcome.status_code not in _TRY_AGAIN:
                return None
            asked = outcome.headers.get("Retry-After", "")
        pause = float(asked) if asked.isdecimal() else _FIRST_PAUSE * 2 ** min(attempt, 10)
        return min(pause, _LONGEST_PAUSE) * random.uniform(1, 1.25)

    def _result(self, call: Call[T], outcome: httpx.Response | httpx.RequestError) -> T:
        route = f"{call.method} {self._path(call)}"
        if isinstance(outcome, httpx.RequestError):
            raise UnavailableError(f"{route} got no answer: {outcome!r}") from outcome
        status = f"{route} got {outcome.status_code} {outcome.reason_phrase}"
        try:
            if not outcome.is_success:
                error = error_for(reader(Problem)(outcome.content))
                if outcome.status_code in _TRY_AGAIN:
                    raise UnavailableError(f"{status}: {error}") from error
                raise error
            result = call.read(outcome.content)
        except UnreadableReplyError as invalid:
            kind = UnavailableError if outcome.status_code in _TRY_AGAIN else ClientError
            raise kind(f"{status}, but not from kgbrain: {outcome.text[:200]!r}") from invalid
        if isinstance(result, Written | Forgotten):
            with self._revision_lock:
                self.revision = max(self.revision, result.revision)
                self._recent_writes.append((time.monotonic(), result.revision))
        return result


def _had_no_effect(outcome: httpx.Response | httpx.RequestError) -> bool:
    if isinstance(outcome, httpx.Response):
        return outcome.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(outcome, httpx.ConnectError | httpx.ConnectTimeout)


def graph_path(name: str) -> str:
    if not name or "/" in name:  # it would lead to the common graph, or to another route
        raise ValueError(f"{name!r} cannot be the name of a graph")
    return f"/graphs/{segment(name)}"


def segment(name: str) -> str:
    """A name as one part of a path, whatever it holds."""
    return quote(name, safe="").replace(".", "%2E")


def given(fields: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in fields.items() if value is not None}

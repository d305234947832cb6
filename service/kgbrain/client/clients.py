"""The blocking client and the asyncio client. They differ only in how they send and sleep."""

import functools
import time
from asyncio import sleep
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import aclosing, closing
from itertools import count
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from kgbrain.client import calls, operating
from kgbrain.client.listening import Listening
from kgbrain.client.session import Call, HttpSession, Session
from kgbrain.schemas.replies import Change

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    describe: Callable[Concatenate[Session, P], Call[T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(describe)
    def method(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = describe(client, *args, **kwargs)
        for attempt in count():
            request, sent_at = client._request(call), time.monotonic()
            outcome: httpx.Response | httpx.RequestError
            try:
                outcome = client._http.send(request)
            except httpx.RequestError as error:
                outcome = error
            if rebased := client._rebased(call, outcome, sent_at):
                call = rebased
                continue
            if (pause := client._pause(attempt, outcome, call.is_repeatable)) is None:
                break
            time.sleep(pause)
        return client._result(call, outcome)

    return method


def awaitable(
    describe: Callable[Concatenate[Session, P], Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(describe)
    async def method(client: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = describe(client, *args, **kwargs)
        for attempt in count():
            request, sent_at = client._request(call), time.monotonic()
            outcome: httpx.Response | httpx.RequestError
            try:
                outcome = await client._http.send(request)
            except httpx.RequestError as error:
                outcome = error
            if rebased := client._rebased(call, outcome, sent_at):
                call = rebased
                continue
            if (pause := client._pause(attempt, outcome, call.is_repeatable)) is None:
                break
            await sleep(pause)
        return client._result(call, outcome)

    return method


class Client(HttpSession[httpx.Client]):
    """Talks to a kgbrain service. Threads may share one."""

    _http_kind = httpx.Client

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def listen(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        after: int | None = None,
    ) -> Iterator[Change]:
        """The changes after a revision, as they come. It reconnects, and misses none."""
        listening = Listening(self, calls.changes(self, head, relation, tail, after=after))
        while True:
            try:
                with closing(self._http.send(listening.request(), stream=True)) as reply:
                    if not reply.is_success:
                        reply.read()
                    else:
                        for data in reply.iter_bytes():
                            yield from listening.changes_in(data)
                pause = listening.pause(reply)
            except httpx.RequestError as error:
                pause = listening.pause(error)
            time.sleep(pause)

    complete = _blocking(calls.complete)
    complete_batch = _blocking(calls.complete_batch)
    check = _blocking(calls.check)
    query = _blocking(calls.query)
    add = _blocking(calls.add)
    replace = _blocking(calls.replace)
    retract = _blocking(calls.retract)
    deny = _blocking(calls.deny)
    clear = _blocking(calls.clear)
    write = _blocking(calls.write)
    label = _blocking(calls.label)
    drop_label = _blocking(calls.drop_label)
    declare = _blocking(calls.declare)
    rule = _blocking(calls.rule)
    rules = _blocking(calls.rules)
    drop_rule = _blocking(calls.drop_rule)
    forget = _blocking(calls.forget)
    import_file = _blocking(calls.import_file)
    triples = _blocking(calls.triples)
    history = _blocking(calls.history)
    changes = _blocking(calls.changes)
    entities = _blocking(calls.entities)
    relations = _blocking(calls.relations)
    suggestions = _blocking(calls.suggestions)
    stats = _blocking(calls.stats)
    retrain = _blocking(operating.retrain)
    retraining = _blocking(operating.retraining)
    models = _blocking(operating.models)
    activate = _blocking(operating.activate)
    unpin = _blocking(operating.unpin)
    recover = _blocking(operating.recover)
    create_graph = _blocking(operating.create_graph)
    describe_graph = _blocking(operating.describe_graph)
    graphs = _blocking(operating.graphs)
    delete_graph = _blocking(operating.delete_graph)
    create_key = _blocking(operating.create_key)
    list_keys = _blocking(operating.list_keys)
    revoke_key = _blocking(operating.revoke_key)


class AsyncClient(HttpSession[httpx.AsyncClient]):
    """`Client` for asyncio: the same arguments and methods, awaited."""

    _http_kind = httpx.AsyncClient

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def listen(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        after: int | None = None,
    ) -> AsyncIterator[Change]:
        """The changes after a revision, as they come. It reconnects, and misses none."""
        listening = Listening(self, calls.changes(self, head, relation, tail, after=after))
        while True:
            try:
                async with aclosing(
                    await self._http.send(listening.request(), stream=True)
                ) as reply:
                    if not reply.is_success:
                        await reply.aread()
                    else:
                        async for data in reply.aiter_bytes():
                            for change in listening.changes_in(data):
                                yield change
                pause = listening.pause(reply)
            except httpx.RequestError as error:
                pause = listening.pause(error)
            await sleep(pause)

    complete = awaitable(calls.complete)
    complete_batch = awaitable(calls.complete_batch)
    check = awaitable(calls.check)
    query = awaitable(calls.query)
    add = awaitable(calls.add)
    replace = awaitable(calls.replace)
    retract = awaitable(calls.retract)
    deny = awaitable(calls.deny)
    clear = awaitable(calls.clear)
    write = awaitable(calls.write)
    label = awaitable(calls.label)
    drop_label = awaitable(calls.drop_label)
    declare = awaitable(calls.declare)
    rule = awaitable(calls.rule)
    rules = awaitable(calls.rules)
    drop_rule = awaitable(calls.drop_rule)
    forget = awaitable(calls.forget)
    import_file = awaitable(calls.import_file)
    triples = awaitable(calls.triples)
    history = awaitable(calls.history)
    changes = awaitable(calls.changes)
    entities = awaitable(calls.entities)
    relations = awaitable(calls.relations)
    suggestions = awaitable(calls.suggestions)
    stats = awaitable(calls.stats)
    retrain = awaitable(operating.retrain)
    retraining = awaitable(operating.retraining)
    models = awaitable(operating.models)
    activate = awaitable(operating.activate)
    unpin = awaitable(operating.unpin)
    recover = awaitable(operating.recover)
    create_graph = awaitable(operating.create_graph)
    describe_graph = awaitable(operating.describe_graph)
    graphs = awaitable(operating.graphs)
    delete_graph = awaitable(operating.delete_graph)
    create_key = awaitable(operating.create_key)
    list_keys = awaitable(operating.list_keys)
    revoke_key = awaitable(operating.revoke_key)

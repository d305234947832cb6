"""Mixed load on a service, its retrain worker and a real Redis. Fails on a lost fact or an error.

    python -m benchmarks.soak MODEL --minutes 20

The common graph takes half of the load, and named graphs the rest. Each has a rule, sightings and
a listener. One more graph is made and erased again and again.

Each minute it prints the memory of the serving process and of Redis. The writer retracts as much as
it adds, so only the history of sightings and changes should grow. At the end everything is killed,
and the store is read afresh.
"""

import json
import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil
import typer

from benchmarks.speed.timing import DEFAULTS
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain_model.facts import Triple
from kgbrain_model.folder import load_model
from tests.service.processes import RedisServer, Service

WRITTEN, KEPT_BATCHES = 10, 300  # the batches are shared out as the load is
SIGHTING_SECONDS, THINGS, PLACES = 2, 20, 6
PASSING_SECONDS = 20  # between the graphs that are made and erased
RULE = {
    "id": "room",
    "if": [["?x", "seen_at", "?p"], ["?p", "in_room", "?r"]],
    "then": ["?x", "in_room", "?r"],
}


class Load:
    """On one graph. What the service has acknowledged is in `expected`."""

    def __init__(
        self, http: httpx.Client, name: str | None, facts: list[Triple], kept_batches: int
    ) -> None:
        self.name, self.statuses = name, Counter[int]()
        self.expected = set() if name else set(facts)
        self.heard = set[Triple]()  # the new facts that the listener takes to hold
        self._http, self._prefix = http, f"/graphs/{name}" if name else ""
        self._facts, self._told, self._kept_batches = facts, deque[list[Triple]](), kept_batches
        self._chance, self._new = random.Random(name or 0), f"new:{name}:"
        if name:
            self._send("PUT", "")
        rooms = [(f"place{n}", "in_room", f"room{n // 2}") for n in range(PLACES)]
        self._write(rooms, "add")
        self.expected.update(rooms)
        self._send("POST", "/rules", {"rules": [RULE]})
        self._see(range(THINGS))

    def ask(self) -> None:
        (head, relation, tail), luck = self._chance.choice(self._facts), self._chance.random()
        thing = f"thing{self._chance.randrange(THINGS)}"
        if luck < 0.45:
            question = {"head": head, "relation": relation, "explain": luck < 0.15}
            self._send("POST", "/complete", question)
        elif luck < 0.65:
            self._send("POST", "/complete", {"tail": tail, "relation": relation})
        elif luck < 0.8:
            where = "seen_at" if luck < 0.73 else "in_room"
            self._send("POST", "/complete", {"head": thing, "relation": where})
        elif luck < 0.83:
            self._send("POST", "/query", {"where": RULE["if"]})
        elif luck < 0.85:
            self._send("GET", "/history", head=thing)
        elif luck < 0.95:
            self._send("POST", "/check", {"head": tail, "relation": relation, "tail": head})
        elif luck < 0.96:
            some = self._chance.choices(self._facts, k=50)
            queries = [{"head": h, "relation": r} for h, r, _ in some]
            self._send("POST", "/complete/batch", {"queries": queries})
        elif luck < 0.965:
            self._send("GET", "/suggestions", entity=head)
        else:
            self._send("GET", "/entities", q=head)

    def tell(self) -> None:
        """A thing is seen, and new names come and go: as lasting facts, and as sightings."""
        some = self._chance.choices(self._facts, k=WRITTEN + 1)
        seen, *facts = [(f"{self._new}{self._chance.getrandbits(48)}", r, t) for _, r, t in some]
        self._see(self._chance.sample(range(THINGS), 1))
        self._write([seen], "add", ttl_seconds=SIGHTING_SECONDS)
        if self._write(facts, "add"):
            self.expected.update(facts)
            self._told.append(facts)
        is_due = len(self._told) > self._kept_batches
        if is_due and self._write(old := self._told.popleft(), "retract"):
            self.expected.difference_update(old)

    def listen(self, ready: threading.Semaphore) -> None:
        """On one stream, until the service is killed."""
        path, headers = f"{self._prefix}/changes", {"Accept": "text/event-stream"}
        with suppress(httpx.TransportError), self._http.stream("GET", path, headers=headers) as got:
            self.statuses[got.status_code] += 1
            ready.release()
            for line in got.iter_lines():
                if line.startswith("data: "):
                    change = json.loads(line.removeprefix("data: "))
                    fact = change["head"], change["relation"], change["tail"]
                    if fact[0].startswith("new:"):
                        (self.heard.add if change["change"] == "added" else self.heard.remove)(fact)

    def erase(self) -> None:
        self._send("DELETE", "")

    def _see(self, things: Iterable[int]) -> None:
        seen = [(f"thing{n}", "seen_at", f"place{self._chance.randrange(PLACES)}") for n in things]
        self._write(seen, "replace", ttl_seconds=SIGHTING_SECONDS)

    def _write(self, facts: list[Triple], mode: str, **details: float) -> bool:
        triples = [{"head": h, "relation": r, "tail": t, **details} for h, r, t in facts]
        return self._send("POST", "/triples", {"triples": triples, "mode": mode})

    def _send(self, method: str, path: str, body: object = None, **params: Any) -> bool:
        reply = self._http.request(method, self._prefix + path, json=body, params=params)
        self.statuses[reply.status_code] += 1
        if not reply.is_success:
            print(method, self._prefix + path, reply.text, flush=True)
        return reply.is_success


class Fleet:
    """The first load is the common graph's."""

    def __init__(self, http: httpx.Client, facts: list[Triple], graphs: int) -> None:
        self.loads = [Load(http, None, facts, KEPT_BATCHES // 2)]
        for number in range(graphs):
            self.loads.append(Load(http, f"home-{number}", facts, KEPT_BATCHES // 2 // graphs))
        self._http, self._facts, self._chance = http, facts, random.Random(0)
        self._passed = Counter[int]()

    @property
    def statuses(self) -> Counter[int]:
        return sum((load.statuses for load in self.loads), self._passed)

    def any(self) -> Load:
        return self._chance.choice(self.loads[:1] if self._chance.random() < 0.5 else self.loads)

    def come_and_go(self) -> None:
        load = Load(self._http, "passing", self._facts, 1)
        for action in (load.tell, load.ask, load.erase):
            action()
        self._passed += load.statuses

    def misheard(self) -> int:
        """A listener hears of its own graph's new facts and the common one's, and no others."""

        def new(load: Load) -> set[Triple]:
            return {fact for fact in load.expected if fact[0].startswith("new:")}

        common = new(self.loads[0])
        return sum(len(load.heard ^ (new(load) | common)) for load in self.loads)


def repeat(action: Callable[[], None], rate: float, deadline: float) -> None:
    while (started := time.monotonic()) < deadline:
        action()
        time.sleep(max(min(started + 1 / rate, deadline) - time.monotonic(), 0))


def main(
    model: Path,
    minutes: int = 20,
    questions: float = 50,
    writes: float = 10,
    graphs: int = 8,
    retrain_minutes: float = 0.5,
) -> None:
    """`questions` and `writes` are rates a second. `retrain_minutes` is each run's budget."""
    with TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        data = Path(name, "data")
        store = "--data-dir", data, "--redis-url", redis.url
        settings = {"KGBRAIN_MINUTES": str(retrain_minutes), "KGBRAIN_AFTER_CHANGES": "20000"}
        with (
            httpx.Client(timeout=60, trust_env=False) as http,
            ThreadPoolExecutor(graphs + 4) as pool,
            Service(
                *store, "--model", model, log=Path(name, "log"), env=DEFAULTS | settings
            ) as service,
        ):
            http.base_url = httpx.URL(service.url)
            fleet, ready = Fleet(http, load_model(model).facts(), graphs), threading.Semaphore(0)
            listeners = [pool.submit(load.listen, ready) for load in fleet.loads]
            for _ in listeners:
                ready.acquire(timeout=60)
            started = time.monotonic()
            loops = [
                pool.submit(repeat, action, rate, started + 60 * minutes)
                for action, rate in (
                    (lambda: fleet.any().ask(), questions),
                    (lambda: fleet.any().tell(), writes),
                    (fleet.come_and_go, 1 / PASSING_SECONDS),
                )
            ]
            serving = psutil.Process(service.process.pid)
            for minute in range(1, minutes + 1):
                time.sleep(max(started + 60 * minute - time.monotonic(), 0))
                row = {
                    "minute": minute,
                    "serving_mb": serving.memory_info().rss >> 20,
                    "redis_mb": redis.client.info("memory")["used_memory"] >> 20,
                    "requests": fleet.statuses.total(),
                }
                print(json.dumps(row), flush=True)
            for loop in loops:
                loop.result()
            time.sleep(2 * SIGHTING_SECONDS)  # for the listeners to hear of the last expiry
            metrics = http.get("/metrics").text.splitlines()
        for listener in listeners:
            listener.result()
        redis.kill()
        redis.start()
        faults = Counter(lost=0, revived=0, misheard=fleet.misheard())
        with open_store(data, redis.url) as common:
            for load in fleet.loads:
                replica = Replica(common.graphs.open(load.name) if load.name else common)
                found = set(replica.knowledge.believed())
                faults.update(lost=len(load.expected - found), revived=len(found - load.expected))
    retrains = [line for line in metrics if line.startswith("kgbrain_retrains_total")]
    print(json.dumps({"statuses": fleet.statuses, **faults, "retrains": retrains}))
    raise typer.Exit(bool(faults.total() or set(fleet.statuses) - {200, 201}))


if __name__ == "__main__":
    typer.run(main)

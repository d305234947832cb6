"""Mixed load on a service, its retrain worker and a real Redis. Fails on a lost fact or an error.

    python -m benchmarks.soak MODEL --minutes 20

Each minute it prints the memory of the serving process and of Redis. The writer retracts as much as
it adds, so both should be flat. At the end everything is killed, and the store is read afresh.
"""

import json
import random
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import typer

from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain_model.facts import Triple
from kgbrain_model.folder import load_model
from tests.service.processes import RedisServer, Service

WRITTEN, KEPT_BATCHES = 10, 300
SIGHTING_SECONDS = 2


class Load:
    """What the service has acknowledged is in `expected`."""

    def __init__(self, url: str, facts: list[Triple]) -> None:
        self.expected, self.statuses = set(facts), Counter[int]()
        self._facts, self._told = facts, deque[list[Triple]]()
        self._http = httpx.Client(base_url=url, timeout=60, trust_env=False)
        self._chance = random.Random(0)

    def ask(self) -> None:
        (head, relation, tail), luck = self._chance.choice(self._facts), self._chance.random()
        if luck < 0.6:
            self._post("/complete", {"head": head, "relation": relation, "explain": luck < 0.2})
        elif luck < 0.85:
            self._post("/complete", {"tail": tail, "relation": relation})
        elif luck < 0.95:
            self._post("/check", {"head": tail, "relation": relation, "tail": head})
        elif luck < 0.96:
            some = self._chance.choices(self._facts, k=50)
            self._post(
                "/complete/batch", {"queries": [{"head": h, "relation": r} for h, r, _ in some]}
            )
        else:
            path, key = ("/suggestions", "entity") if luck < 0.965 else ("/entities", "q")
            self.statuses[self._http.get(path, params={key: head}).status_code] += 1

    def tell(self) -> None:
        """New names come and go: as lasting facts, and as sightings that expire."""
        some = self._chance.choices(self._facts, k=WRITTEN + 1)
        seen, *facts = [(f"new{self._chance.getrandbits(48)}", r, t) for _, r, t in some]
        self._write([seen], "replace", ttl_seconds=SIGHTING_SECONDS)
        if self._write(facts, "add"):
            self.expected.update(facts)
            self._told.append(facts)
        if len(self._told) > KEPT_BATCHES and self._write(old := self._told.popleft(), "retract"):
            self.expected.difference_update(old)

    def retrains(self) -> list[str]:
        lines = self._http.get("/metrics").text.splitlines()
        return [line for line in lines if line.startswith("kgbrain_retrains_total")]

    def _write(self, facts: list[Triple], mode: str, **details: float) -> bool:
        triples = [{"head": h, "relation": r, "tail": t, **details} for h, r, t in facts]
        return self._post("/triples", {"triples": triples, "mode": mode})

    def _post(self, path: str, body: object) -> bool:
        status = self._http.post(path, json=body).status_code
        self.statuses[status] += 1
        return status == 200


def repeat(action: Callable[[], None], rate: float, deadline: float) -> None:
    while (started := time.monotonic()) < deadline:
        action()
        time.sleep(max(started + 1 / rate - time.monotonic(), 0))


def main(
    model: Path,
    minutes: int = 20,
    questions: float = 50,
    writes: float = 10,
    retrain_minutes: float = 0.5,
) -> None:
    """`questions` and `writes` are rates a second. `retrain_minutes` is each run's budget."""
    with TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        data = Path(name, "data")
        store = "--data-dir", data, "--redis-url", redis.url
        settings = {"KGBRAIN_MINUTES": str(retrain_minutes), "KGBRAIN_AFTER_CHANGES": "20000"}
        with (
            Service(*store, "--model", model, log=Path(name, "log"), env=settings) as service,
            ThreadPoolExecutor(2) as pool,
        ):
            load, started = Load(service.url, load_model(model).facts()), time.monotonic()
            loops = [
                pool.submit(repeat, action, rate, started + 60 * minutes)
                for action, rate in ((load.ask, questions), (load.tell, writes))
            ]
            serving = psutil.Process(service.process.pid)
            for minute in range(1, minutes + 1):
                time.sleep(max(started + 60 * minute - time.monotonic(), 0))
                row = {
                    "minute": minute,
                    "serving_mb": serving.memory_info().rss >> 20,
                    "redis_mb": redis.client.info("memory")["used_memory"] >> 20,
                    "requests": load.statuses.total(),
                }
                print(json.dumps(row), flush=True)
            for loop in loops:
                loop.result()
            retrains = load.retrains()
        redis.kill()
        redis.start()
        time.sleep(SIGHTING_SECONDS)
        with open_store(data, redis.url) as reopened:
            found = set(Replica(reopened).knowledge.believed())
    lost, revived = len(load.expected - found), len(found - load.expected)
    summary = {"statuses": load.statuses, "lost": lost, "revived": revived, "retrains": retrains}
    print(json.dumps(summary))
    raise typer.Exit(bool(lost or revived or set(load.statuses) != {200}))


if __name__ == "__main__":
    typer.run(main)

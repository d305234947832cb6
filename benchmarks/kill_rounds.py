"""kill -9 during writes, round after round. Is an acknowledged fact lost, or a batch torn?

python -m benchmarks.kill_rounds --rounds 100
"""

import json
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import httpx
import typer

from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from tests.service.processes import RedisServer, Service, wait_until

BATCH = 20
WRITERS = 3


class Tally(NamedTuple):
    rounds: int
    acknowledged: int  # facts
    lost: int  # facts
    torn: int  # batches


def kill_rounds(kind: str, rounds: int, folder: Path, seed: int = 0) -> Tally:
    """With Redis, rounds take turns: kill Redis, kill the service, kill both."""
    chance = random.Random(seed)
    acknowledged: list[str] = []
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(folder / "redis")) if kind == "redis" else None
        url = redis.url if redis else None
        arguments = ["--data-dir", folder, "--no-retrain", *(["--redis-url", url] if url else [])]
        victims = cycle([{"redis"}, {"service"}, {"redis", "service"}] if redis else [{"service"}])
        service = None
        for number, killed in zip(range(rounds), victims, strict=False):
            service = service or stack.enter_context(Service(*arguments, log=folder / "log"))
            stop, enough = threading.Event(), len(acknowledged) + WRITERS
            with ThreadPoolExecutor(WRITERS) as pool:
                writers = [
                    pool.submit(write_batches, service.url, f"{number}-{n}", acknowledged, stop)
                    for n in range(WRITERS)
                ]
                try:
                    wait_until(lambda enough=enough: len(acknowledged) >= enough)
                    time.sleep(chance.uniform(0, 0.1))
                    if redis and "redis" in killed:
                        redis.kill()
                    if "service" in killed:
                        service.kill()
                        service = None
                finally:
                    stop.set()
            for writer in writers:
                writer.result()
            if redis and "redis" in killed:
                redis.start()
        with open_store(folder, url) as store:
            found = Counter(head for head, _, _ in Replica(store).knowledge.believed())
    lost = sum(BATCH - found[batch] for batch in acknowledged)
    torn = sum(size != BATCH for size in found.values())
    return Tally(rounds, BATCH * len(acknowledged), lost, torn)


def write_batches(url: str, name: str, acknowledged: list[str], stop: threading.Event) -> None:
    """Each batch has a head of its own, and is never sent again."""
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        for number in count():
            if stop.is_set():
                return
            head = f"batch-{name}-{number}"
            triples = [{"head": head, "relation": "has", "tail": f"part{n}"} for n in range(BATCH)]
            try:
                reply = http.post("/triples", json={"triples": triples})
            except httpx.TransportError:
                continue
            if reply.status_code != 503:
                reply.raise_for_status()
                acknowledged.append(head)


def main(rounds: int = 100, seed: int = 0) -> None:
    failed = False
    for kind in ("sqlite", "redis"):
        with tempfile.TemporaryDirectory() as folder:
            tally = kill_rounds(kind, rounds, Path(folder), seed)
        print(json.dumps({"store": kind, **tally._asdict()}), flush=True)
        failed |= bool(tally.lost or tally.torn)
    raise typer.Exit(failed)


if __name__ == "__main__":
    typer.run(main)

"""Start empty, and stream a graph in parts under a steady query load, retraining after each.

python -m benchmarks.streaming DATA --minutes 3
"""

import json
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import typer

from benchmarks.retraining import Benchmark
from kgbrain_model.facts import Triple
from tests.service.processes import Service, wait_until

BATCH = 1000


class Load:
    """Asks about facts that have been acknowledged, so that anything but a 200 is a failure."""

    def __init__(self, url: str, rate: float) -> None:
        self.told: list[Triple] = []
        self.seconds: list[float] = []
        self.failures = 0
        self.stop = threading.Event()
        self._url, self._pause = url, 1 / rate

    def run(self) -> None:
        chance = random.Random(0)
        with httpx.Client(base_url=self._url, timeout=60, trust_env=False) as http:
            while not self.stop.wait(self._pause):
                if not self.told:
                    continue
                head, relation, _ = chance.choice(self.told)
                started = time.perf_counter()
                try:
                    http.post(
                        "/complete", json={"head": head, "relation": relation}
                    ).raise_for_status()
                except httpx.HTTPError:
                    self.failures += 1
                self.seconds.append(time.perf_counter() - started)


def stream(http: httpx.Client, facts: list[Triple], load: Load) -> None:
    for start in range(0, len(facts), BATCH):
        batch = facts[start : start + BATCH]
        triples = [{"head": h, "relation": r, "tail": t} for h, r, t in batch]
        http.post("/triples", json={"triples": triples}).raise_for_status()
        load.told += batch


def main(
    data: Path, minutes: float = 3.0, parts: int = 5, rate: float = 50.0, test_facts: int = 5000
) -> None:
    """`minutes` is each run's budget, and `rate` the questions a second."""
    benchmark = Benchmark(data, test_facts)
    facts = benchmark.facts
    with (
        tempfile.TemporaryDirectory() as folder,
        Service("--data-dir", folder, "--no-retrain", log=Path(folder, "log")) as service,
        httpx.Client(base_url=service.url, timeout=60, trust_env=False) as http,
        ThreadPoolExecutor(1) as pool,
    ):
        load = Load(service.url, rate)
        asking = pool.submit(load.run)
        try:
            for part in range(1, parts + 1):
                asked = len(load.seconds)
                stream(http, facts[len(load.told) : len(facts) * part // parts], load)
                result = benchmark.retrain(Path(folder), "--minutes", minutes)
                if result["outcome"] == "promoted":
                    wait_until(lambda to=result["model"]: http.get("/stats").json()["model"] == to)
                p50, p99 = 1000 * np.percentile(load.seconds[asked:], [50, 99])
                row = {
                    "part": part,
                    "facts": len(load.told),
                    **{key: result[key] for key in ("outcome", "verified", "seconds")},
                    "test_mrr": benchmark.test_mrr(Path(folder)),
                    "requests": len(load.seconds),
                    "failed_requests": load.failures,
                    "p50_ms": round(p50, 2),
                    "p99_ms": round(p99, 2),
                }
                print(json.dumps(row), flush=True)
        finally:
            load.stop.set()
        asking.result()
    raise typer.Exit(load.failures > 0)


if __name__ == "__main__":
    typer.run(main)

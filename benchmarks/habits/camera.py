"""A camera that sees 100 things ten times a second, on a durable Redis.

    python -m benchmarks.habits.camera --minutes 20

One thing moves each second. Each minute it prints the peaks of the service's memory, of Redis's
and of the log's. Redis also holds a receipt for each write's idempotency key, up to its own bound.
It fails unless the history has one interval for each stay, and a listener has heard of each move.
"""

import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import typer

from kgbrain import Client
from tests.service.processes import RedisServer, Service

THINGS, PLACES, FRAMES_A_SECOND, LIFETIME = 100, 20, 10, 30


class Camera:
    def __init__(self, client: Client) -> None:
        self._client, self._chance = client, random.Random(0)
        self._places = [self._chance.randrange(PLACES) for _ in range(THINGS)]
        self._revision = client.changes().revision
        self.frames, self.stays, self.heard = 0, THINGS, 0

    def look(self) -> None:
        self.frames += 1
        if self.frames % FRAMES_A_SECOND == 0:
            self._places[self._chance.randrange(THINGS)] += self._chance.randrange(1, PLACES)
            self.stays += 1
        seen = [(f"thing{n}", "at", f"place{at % PLACES}") for n, at in enumerate(self._places)]
        self._client.replace(seen, ttl_seconds=LIFETIME, source="camera")

    def listen(self) -> None:
        page = self._client.changes(after=self._revision)
        self.heard += sum(change.change == "added" for change in page.changes)
        self._revision = page.revision

    def intervals(self) -> int:
        return len(self._client.history(limit=10_000).sightings)


def main(minutes: int = 20) -> None:
    with TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        store = "--data-dir", Path(name, "data"), "--redis-url", redis.url, "--no-retrain"
        with Service(*store, log=Path(name, "log")) as service:
            camera, started = Camera(Client(service.url, timeout=60)), time.monotonic()
            serving = psutil.Process(service.process.pid)
            for minute in range(1, minutes + 1):
                serving_mb = redis_mb = log_mb = 0.0
                while time.monotonic() < started + 60 * minute:
                    camera.look()
                    if camera.frames % FRAMES_A_SECOND == 0:
                        serving_mb = max(serving_mb, serving.memory_info().rss / 2**20)
                        redis_mb = max(redis_mb, redis.client.info("memory")["used_memory"] / 2**20)
                        log_mb = max(log_mb, redis.client.memory_usage("kgbrain:log", 0) / 2**20)
                    time.sleep(max(started + camera.frames / FRAMES_A_SECOND - time.monotonic(), 0))
                camera.listen()
                row = {
                    "minute": minute,
                    "sightings": THINGS * camera.frames,
                    "intervals": camera.intervals(),
                    "serving_mb": round(serving_mb),
                    "redis_mb": round(redis_mb, 1),
                    "log_mb": round(log_mb, 2),
                    "serving_cpu_seconds": round(sum(serving.cpu_times()[:2])),
                }
                print(json.dumps(row), flush=True)
            summary = {
                "stays": camera.stays,
                "intervals": camera.intervals(),
                "heard": camera.heard,
            }
    print(json.dumps(summary))
    raise typer.Exit(len(set(summary.values())) > 1)


if __name__ == "__main__":
    typer.run(main)

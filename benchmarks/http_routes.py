"""Times every HTTP route beside an empty FastAPI round trip, and prints one JSON object.

    python -m benchmarks.http_routes MODEL DATA

DATA is a folder with train.tsv and test.tsv. Questions come from the test file, and none repeats
within a measure.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import orjson
from fastapi import FastAPI

from kgbrain_model.facts import Triple
from kgbrain_model.folder import load_model
from kgbrain_training.readers import read_split
from tests.service.processes import Service, free_port, wait_until

SAMPLE = 1000

empty_app = FastAPI()


@empty_app.post("/complete")
async def empty() -> dict[str, str]:
    return {}


def call(connection: HTTPConnection, path: str, body: object = None) -> float:
    """Seconds for one request, which is a GET if there is no body."""
    data = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
    started = time.perf_counter()
    method = "GET" if body is None else "POST"
    connection.request(method, path, data, {"Content-Type": "application/json"})
    response = connection.getresponse()
    reply = response.read()
    if response.status != 200:
        raise SystemExit(f"{path}: {response.status} {reply[:200]!r}")
    return time.perf_counter() - started


def spread(seconds: Iterable[float]) -> dict[str, float]:
    ms = sorted(round(1e3 * one, 3) for one in seconds)
    return {"p50_ms": ms[len(ms) // 2], "p99_ms": ms[len(ms) * 99 // 100], "max_ms": ms[-1]}


def floor() -> dict[str, float]:
    port = free_port()
    command = f"-m uvicorn benchmarks.http_routes:empty_app --port {port} --log-level error"
    server = subprocess.Popen([sys.executable, *command.split()])
    connection = HTTPConnection("127.0.0.1", port)
    try:
        wait_until(lambda: _connects(connection))
        return spread(call(connection, "/complete", {}) for _ in range(SAMPLE))
    finally:
        connection.close()
        server.terminate()
        server.wait()


def _connects(connection: HTTPConnection) -> bool:
    try:
        connection.connect()
    except ConnectionError:
        return False
    return True


def routes(address: str, facts: list[Triple], upload: bytes) -> Iterator[tuple[str, object]]:
    tails = [{"head": h, "relation": r} for h, r in dict.fromkeys(f[:2] for f in facts)]
    heads = [{"relation": r, "tail": t} for r, t in dict.fromkeys(f[1:] for f in facts)]
    questions = [
        question | {"include_known": False}  # so that the model answers every one
        for question in tails[: SAMPLE // 2] + heads[: SAMPLE // 2]
    ]
    claims = [{"head": h, "relation": r, "tail": t} for h, r, t in facts[:SAMPLE]]
    names = list(dict.fromkeys(fact[0] for fact in facts))[:30]
    send = partial(call, HTTPConnection(address))

    def meanwhile(job: Callable[[HTTPConnection], float]) -> dict[str, object]:
        with ThreadPoolExecutor(1) as pool, closing(HTTPConnection(address)) as other:
            running, asked, health = pool.submit(job, other), [], []
            while not asked or not running.done():
                asked.append(send("/complete", questions[len(asked) % len(questions)]))
                health.append(send("/healthz"))
            return {"s": running.result(), "complete": spread(asked), "healthz": spread(health)}

    singles = [send("/complete", question) for question in questions]
    yield "complete", spread(singles)
    yield "explain", spread(send("/complete", one | {"explain": True}) for one in questions)
    yield "batch_speed_up", sum(singles) / send("/complete/batch", {"queries": questions})
    yield "check", spread(send("/check", claim) for claim in claims)
    yield "search", spread(send("/entities?" + urlencode({"q": f"{n}x"})) for n in names)
    yield "suggest_entity", spread(send("/suggestions?" + urlencode({"entity": n})) for n in names)
    yield "suggest_graph", spread(send("/suggestions") for _ in range(10))
    yield "during_batch", meanwhile(lambda c: call(c, "/complete/batch", {"queries": questions}))
    yield "during_import", meanwhile(lambda c: call(c, "/triples/import?filename=a.tsv", upload))


def measure(model: Path, data: Path) -> dict[str, object]:
    facts = list(filter(load_model(model).vocabulary.covers, read_split(data, "test")))
    random.Random(0).shuffle(facts)
    figures: dict[str, object] = {"floor": floor()}
    with TemporaryDirectory() as folder:
        arguments = "--data-dir", folder, "--model", model, "--no-retrain"
        start = partial(Service, *arguments, log=Path(folder, "log"))
        started = time.perf_counter()
        with start():
            figures["first_start_s"] = time.perf_counter() - started
        started = time.perf_counter()
        with start() as service:
            figures["start_s"] = time.perf_counter() - started
            status = Path(f"/proc/{service.process.pid}/status").read_text()
            figures["memory_mb"] = int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024
            # The same graph under other names, so that every fact of the import is new.
            upload = re.sub(rb"(?m)^(?=.)", b"new:", (data / "train.tsv").read_bytes())
            figures.update(routes(service.url.removeprefix("http://"), facts, upload))
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    print(json.dumps(measure(**vars(parser.parse_args()))))

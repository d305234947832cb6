"""A habit's time beside a plain question's, and the time from a write's reply to its event.

    python -m benchmarks.habits.speed MODEL --workers 2

The history is 90 days of 100 things, each seen every three hours on average. With several workers,
most listeners are on another process than the writer.
"""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.habits.routines import DAY, STEP, made_up_home
from benchmarks.speed.timing import Figures, call, spread
from kgbrain import Client
from kgbrain_model.folder import load_model
from tests.service.processes import Service

DAYS, THINGS, LOOK_SECONDS = 90, 100, 3 * 3600
QUESTIONS, WRITES, LISTENERS, TRIPLES_A_WRITE = 2000, 500, 4, 10_000


def tell_history(connection: HTTPConnection, random: np.random.Generator) -> int:
    truth, start = made_up_home(random, DAYS, THINGS).truth, time.time() - DAYS * DAY - 600
    steps, things = np.nonzero(random.random(truth.T.shape) < STEP / LOOK_SECONDS)
    triples = [
        {"head": f"thing{thing}", "relation": "at", "tail": f"place{truth[thing, step]}"}
        | {"observed_at": start + STEP * step, "ttl_seconds": 60}
        for step, thing in zip(steps.tolist(), things.tolist(), strict=True)
    ]
    for first in range(0, len(triples), TRIPLES_A_WRITE):
        some = triples[first : first + TRIPLES_A_WRITE]
        call(connection, "/triples", {"triples": some, "mode": "replace"})
    return len(triples)


def question_times(connection: HTTPConnection, model: Path, random: np.random.Generator) -> Figures:
    """They take turns, so that the machine's noise falls on all alike."""
    facts, seconds = load_model(model).facts(), dict[str, list[float]]()
    for turn in range(QUESTIONS):
        head, relation, _ = facts[random.integers(len(facts))]
        asked = {
            "plain question": {"head": head, "relation": relation},
            "habit": {"head": f"thing{random.integers(THINGS)}", "relation": "at"},
        }
        if turn % 20 == 0:
            asked["what is at a place"] = {"relation": "at", "tail": f"place{turn % 7}"}
        for name, body in asked.items():
            seconds.setdefault(name, []).append(call(connection, "/complete", body))
    return {key: ms for name, some in seconds.items() for key, ms in spread(name, some).items()}


def event_times(url: str, deaf: socket.socket) -> Figures:
    """An event that comes before the reply counts as no wait."""
    writer = Client(url)
    start = writer.changes().revision
    deaf.sendall(b"GET /changes HTTP/1.1\r\nAccept: text/event-stream\r\n\r\n")

    def listen() -> list[float]:
        return [time.perf_counter() for _ in islice(Client(url).listen("cup", after=start), WRITES)]

    with ThreadPoolExecutor(LISTENERS) as pool:
        listeners, replied = [pool.submit(listen) for _ in range(LISTENERS)], []
        time.sleep(1)
        for write in range(WRITES):
            writer.add([("cup", "at", f"spot{write}")])
            replied.append(time.perf_counter())
            time.sleep(0.011)
        waits = np.array([listener.result() for listener in listeners]) - replied
    return spread("reply to event", np.maximum(waits, 0).ravel().tolist())


def main(model: Path, workers: int = 1) -> None:
    with TemporaryDirectory() as name:
        options = "--data-dir", name, "--model", model, "--workers", workers, "--no-retrain"
        with Service(*options, log=Path(name, "log")) as service:
            connection = HTTPConnection(service.url.removeprefix("http://"))
            random = np.random.default_rng(0)
            figures: Figures = {"sightings": tell_history(connection, random)}
            time.sleep(3)  # for the snapshot
            figures |= question_times(connection, model, random)
            with socket.create_connection((connection.host, connection.port)) as deaf:
                figures |= event_times(service.url, deaf)
    print(json.dumps({name: round(figure, 2) for name, figure in figures.items()}))


if __name__ == "__main__":
    typer.run(main)

"""The accuracy of habits, through a service: `python -m benchmarks.habits.replay FOLDER`.

The folder has sightings.tsv and questions.tsv, of minute, thing and place. Each question is asked
`at` its minute, once the earlier sightings have been written and before the later ones.
"""

import json
import time
from http.client import HTTPConnection
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.habits.routines import DAY
from benchmarks.speed.timing import call
from kgbrain import Client
from tests.service.processes import Service

BINS, LIFETIME = 10, 300


def events(folder: Path) -> list[tuple[int, str, str, str]]:
    """A minute's questions sort before its sightings."""
    return sorted(
        (60 * int(minute), kind, thing, place)
        for kind in ("questions", "sightings")
        for minute, thing, place in np.loadtxt(folder / f"{kind}.tsv", str, delimiter="\t").tolist()
    )


def main(folder: Path) -> None:
    replay, last_seen, scored = events(folder), dict[str, str](), list[tuple[float, bool, bool]]()
    start = (time.time() - replay[-1][0]) // DAY * DAY - DAY
    with (
        TemporaryDirectory() as name,
        Service("--data-dir", name, log=Path(name, "log")) as service,
    ):
        client, writer = Client(service.url), HTTPConnection(service.url.removeprefix("http://"))
        for kind, run in groupby(replay, key=lambda event: event[1]):
            rows = [(start + second, thing, place) for second, _, thing, place in run]
            if kind == "sightings":
                last_seen |= {thing: place for _, thing, place in rows}
                same = {"relation": "at", "ttl_seconds": LIFETIME}
                seen = [{"head": h, "tail": t, "observed_at": at, **same} for at, h, t in rows]
                call(writer, "/triples", {"triples": seen, "mode": "replace"})
                continue
            for at, thing, place in rows:
                (first,) = client.complete(thing, "at", k=1, at=at).answers
                scored.append((first.probability, first.entity == place, last_seen[thing] == place))
    probability, right, naive = np.array(scored).T
    bins = np.minimum(probability * BINS, BINS - 1).astype(int)
    error = np.abs(np.bincount(bins, probability - right)).sum() / len(right)
    figures = {"accuracy": right.mean(), "calibration_error": error, "last_seen": naive.mean()}
    print(json.dumps({"questions": len(right), **figures}))


if __name__ == "__main__":
    typer.run(main)

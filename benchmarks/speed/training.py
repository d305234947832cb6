"""The slow measures. Each is kept in the graph's folder, and made once."""

import json
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.timing import Figures, run
from kgbrain_model.threads import cores

PEER_MINUTES = 10
RACE_MINUTES = (0.1, 0.25, 0.5, 1, 2, 4)


def kept(path: Path, measure: Callable[[], Figures]) -> Figures:
    if not path.exists():
        path.write_text(json.dumps(measure(), indent=1))
    return json.loads(path.read_text())


def train(data: Path, model: Path, minutes: float | None) -> Figures:
    budget = ("--minutes", minutes) if minutes else ()
    seconds, peak_mb, _ = run("train", data, "--out", model, "--resume", *budget)
    return {"train, s": seconds, "train, MB": peak_mb, "train, cores": cores()}


def train_peer(data: Path, weights: Path) -> Figures:
    from benchmarks.speed.peer import Peer

    peer = Peer(data)
    peer.train(PEER_MINUTES, weights)
    return {
        "PyKEEN's MRR": peer.evaluate()["PyKEEN's MRR"],
        "PyKEEN's training, s": 60 * PEER_MINUTES,
        "PyKEEN's training, cores": cores(),
    }


def race(data: Path, model: Path, mrr: float) -> Figures:
    """The first of ever longer runs whose test MRR reaches `mrr`, or else the longest."""
    for minutes in RACE_MINUTES:
        seconds = run("train", data, "--out", model, "--minutes", minutes).seconds
        reached = json.loads(run("evaluate", model, data, "--json").output)["mrr"]
        if reached >= mrr:
            break
    return {"race, s": seconds, "race's MRR": reached, "race, cores": cores()}

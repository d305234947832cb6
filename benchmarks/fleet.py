"""Memory and latency of many named graphs over one common graph, in one process.

    python -m benchmarks.fleet data/fb15k-237 runs/fb15k-237

Each graph gets facts of one `--shape`. In a `home`, new things are linked to common entities as
common entities are, so to many hubs. In `beliefs`, both ends of every fact are common entities.
It needs the `bench` extra, and for `--redis` redis-server.
"""

import json
import random
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.speed.routes import as_written, questions_of
from benchmarks.speed.timing import Figures, call, spread
from kgbrain_model.facts import Triple
from kgbrain_training.data.folder import read_split
from tests.service.processes import RedisServer, Service

FACTS_A_THING = 5
WARM_UP = 300  # questions
WRITES = 200


def facts_for(shape: str, graph: int, count: int, stored: list[Triple]) -> list[Triple]:
    chance = random.Random(graph)
    patterns = chance.sample(stored, count)
    if shape == "home":
        return [
            (f"thing_{graph}_{at // FACTS_A_THING}", relation, tail)
            for at, (_, relation, tail) in enumerate(patterns)
        ]
    return [(chance.choice(stored)[0], relation, tail) for _, relation, tail in patterns]


def fill(url: str, graphs: int, facts_of: partial[list[Triple]]) -> Figures:
    started = time.perf_counter()
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        for graph in range(graphs):
            http.put(f"/graphs/g{graph}").raise_for_status()
            table = "".join("\t".join(fact) + "\n" for fact in facts_of(graph))
            http.post(
                f"/graphs/g{graph}/triples/import?filename=facts.tsv", content=table
            ).raise_for_status()
    return {"making and filling a graph, ms": 1e3 * (time.perf_counter() - started) / graphs}


def measure(
    served: Service, graphs: int, unstored: list[Triple], facts_of: partial[list[Triple]]
) -> Figures:
    """Each question goes to the common graph and to a named one, in alternating order."""
    send = partial(call, HTTPConnection(served.url.removeprefix("http://")))
    process, questions = psutil.Process(served.process.pid), iter(questions_of(unstored))

    def pairs(names: list[int], own: Sequence[object] = ()) -> tuple[list[float], list[float]]:
        common, named = [], []
        for at, (name, question) in enumerate(zip(names, questions, strict=False)):
            asks = [
                (common, "/complete", question),
                (named, f"/graphs/g{name}/complete", own[at] if own else question),
            ]
            for seconds, path, body in asks[:: -1 if at % 2 else 1]:
                seconds.append(send(path, body))
        return common, named

    def resident() -> float:
        return process.memory_info().rss / 1024

    everyone = list(range(graphs))
    own = [questions_of(facts_of(graph)[:1])[0] for graph in everyone]
    for _ in range(WARM_UP):
        send("/complete", next(questions))
    alone = resident()
    pairs([0] * WARM_UP)
    send("/graphs/g0/complete", own[0])  # which loads the text model
    with_one = resident()
    common_beside_first, first = pairs(everyone[1:])
    common, in_turn = pairs(random.Random(0).sample(range(graphs), graphs))
    common_beside_new, about_new = pairs(everyone, own)
    common_beside_own, about_own = pairs(everyone, own)
    with_all = resident()
    common_beside_one, in_one = pairs([0] * graphs)
    written, after_write = [], []
    for fact in unstored[-WRITES:]:
        written.append(send("/graphs/g0/triples", as_written([fact])))
        after_write.append(send("/graphs/g0/complete", next(questions)))
    return {
        "service with no graph, MB": alone / 1024,
        "once, for the first graph, MB": (with_one - alone) / 1024,
        "each further loaded graph, KB": (with_all - with_one) / (graphs - 1),
        **spread("common graph", common),
        **spread("another graph each time", in_turn),
        "  against the common p50": median(in_turn) / median(common),
        "one graph again and again, against it": median(in_one) / median(common_beside_one),
        "about a head of its own facts, first time": median(about_new) / median(common_beside_new),
        "  and again": median(about_own) / median(common_beside_own),
        **spread("first question", first),
        "  against the common p50 meanwhile": median(first) / median(common_beside_first),
        **spread("writing one fact", written),
        **spread("the question after it", after_write),
    }


def shuffled(data: Path, split: str) -> list[Triple]:
    facts = read_split(data, split)
    random.Random(0).shuffle(facts)
    return facts


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--graphs", type=int, default=1000)
    parser.add_argument("--facts", type=int, default=2000, help="in each graph")
    parser.add_argument("--shape", choices=["home", "beliefs"], default="home")
    parser.add_argument("--redis", action="store_true", help="in place of the embedded store")
    given = parser.parse_args()
    stored = shuffled(given.data, "train")
    names = {name for fact in stored for name in fact}
    unstored = list(filter(names.issuperset, shuffled(given.data, "test")))
    with ExitStack() as held:
        folder = Path(held.enter_context(TemporaryDirectory()))
        redis = held.enter_context(RedisServer(folder / "redis")) if given.redis else None
        env = {
            "KGBRAIN_DATA_DIR": str(folder / "data"),
            "KGBRAIN_REDIS_URL": redis and redis.url,
            "KGBRAIN_TEXT_MODEL": None,  # the default one
        }
        serve = partial(
            Service, "--no-retrain", "--model", given.model, log=folder / "log", env=env
        )

        def stored_bytes() -> int:
            if redis:
                return redis.client.info("memory")["used_memory"]
            return sum(file.stat().st_blocks * 512 for file in (folder / "data").rglob("*"))

        with serve() as served:
            before = stored_bytes()
            facts_of = partial(facts_for, given.shape, count=given.facts, stored=stored)
            figures = fill(served.url, given.graphs, facts_of)
            figures["each graph in the store, KB"] = (stored_bytes() - before) / 1024 / given.graphs
        with serve() as served:
            figures |= measure(served, given.graphs, unstored, facts_of)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()

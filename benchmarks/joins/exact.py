"""Checks and times `POST /query` without guesses, beside pyoxigraph's SPARQL in this process.

    python -m benchmarks.joins.exact DATA [--queries 300]

Patterns are drawn from walks in the graph. Those with over 10,000 results are left out.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import orjson
from pyoxigraph import NamedNode, Quad, Store

from kgbrain.schemas.requests import MAX_ITEMS
from kgbrain_training.data.folder import read_split
from tests.service.processes import run_kgbrain
from tests.service.server import Server
from tests.service.sparql import iri, names_of, random_patterns, rows_of, sparql


def main(data: Path, queries: int) -> None:
    facts, rng = read_split(data, "train"), random.Random(0)
    store = Store()
    store.bulk_extend(Quad(*(NamedNode(iri(name)) for name in fact)) for fact in facts)
    about = defaultdict(list)
    for fact in facts:
        about[fact[0]].append(fact)
        about[fact[2]].append(fact)
    with TemporaryDirectory() as folder:
        run_kgbrain("import", data / "train.tsv", "--data-dir", folder, check=True)
        with Server("--data-dir", folder, "--no-retrain", log=Path(folder, "log")) as server:
            for size in (2, 3):
                times, differing, truncated = defaultdict(list), 0, 0
                while len(times["kgbrain"]) < queries:
                    where = random_patterns(rng, facts, about, size)
                    text, started = sparql(where), time.perf_counter()
                    solutions = list(islice(rows_of(store, text), MAX_ITEMS + 1))
                    theirs = time.perf_counter() - started
                    expected = set(map(names_of, solutions))
                    if len(expected) > MAX_ITEMS:
                        continue
                    times["pyoxigraph"].append(theirs)
                    trivial = {"where": [list(facts[0])]}
                    for name, body in (("round trip", trivial), ("kgbrain", {"where": where})):
                        started = time.perf_counter()
                        reply = server.http.post("/query", json=body | {"k": MAX_ITEMS})
                        times[name].append(time.perf_counter() - started)
                    found = orjson.loads(reply.content)
                    rows = {tuple(result["bindings"].values()) for result in found["results"]}
                    truncated += found["truncated"]
                    differing += not rows <= expected if found["truncated"] else rows != expected
                report = {"patterns": size, "differing": differing, "truncated": truncated}
                for name, seconds in times.items():
                    report[f"{name}, p50 ms"] = round(1000 * median(seconds), 2)
                    report[f"{name}, mean ms"] = round(1000 * fmean(seconds), 2)
                print(json.dumps(report), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=300, help="of each size")
    main(**vars(parser.parse_args()))

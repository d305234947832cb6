"""How well the service answers about things that it never heard of.

    python -m benchmarks.new_words HOUSEKEEP_FOLDER [--split valid] [--text-model NAME]

An empty service is told `train.tsv`. It is then asked, with `guess_unknown`, where each object of
the other split belongs. No object is in both.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from kgbrain_model.words.files import DEFAULT
from kgbrain_training.data.folder import read_split
from tests.service.server import Server

RELATION = "belongs_at"


def first_answer(server: Server, thing: str) -> tuple[dict, float]:
    start = time.perf_counter()
    answers = server.ask(thing, RELATION, k=1, guess_unknown=True, include_known=False)
    seconds = time.perf_counter() - start
    return (answers or [{"entity": None, "probability": 0.0}])[0], seconds


def measure(data: Path, split: str, text_model: str) -> dict:
    places = defaultdict(set)
    for thing, relation, place in read_split(data, split):
        if relation == RELATION:
            places[thing].add(place)
    told = read_split(data, "train")
    with TemporaryDirectory() as folder:
        arguments = "--data-dir", folder, "--no-retrain", "--text-model", text_model
        with Server(*arguments, log=Path(folder, "serve.log")) as server:
            server.tell(*told)
            new = {thing: first_answer(server, thing) for thing in places}
            things = {thing for thing, relation, _ in told if relation == RELATION}
            known = [first_answer(server, thing) for thing in things]
    return {
        "objects": len(new),
        "first_right": fmean(first["entity"] in places[one] for one, (first, _) in new.items()),
        "claimed": fmean(first["probability"] for first, _ in new.values()),
        "p50_ms_new_word": 1000 * median(seconds for _, seconds in new.values()),
        "p50_ms_known": 1000 * median(seconds for _, seconds in known),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--text-model", default=DEFAULT)
    print(json.dumps(measure(**vars(parser.parse_args()))))

"""What words add to a question's time.

    python -m benchmarks.speed.words DATA MODEL MODEL_WITHOUT_WORDS

Each model has a service of its own. The two are asked each question in turn, so that the machine's
speed bears on both alike.
"""

import json
import random
from argparse import ArgumentParser
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.routes import QUESTIONS, questions_of
from benchmarks.speed.timing import DEFAULTS, Figures, call, spread
from kgbrain_model.folder import load_model
from kgbrain_training.data.folder import read_split
from tests.service.processes import Service


def measure(data: Path, model: Path, without_words: Path) -> Figures:
    unstored = list(filter(load_model(without_words).vocabulary.covers, read_split(data, "test")))
    random.Random(0).shuffle(unstored)
    with TemporaryDirectory() as name, ExitStack() as running:
        connections = []
        for at, path in enumerate((model, without_words)):
            arguments = "--model", path, "--data-dir", Path(name, str(at)), "--no-retrain"
            served = running.enter_context(
                Service(*arguments, log=Path(name, f"{at}.log"), env=DEFAULTS)
            )
            connections.append(HTTPConnection(served.url.removeprefix("http://")))
        pairs = [
            [call(connection, "/complete", question) for connection in connections]
            for question in questions_of(unstored)[:QUESTIONS]
        ]
    worded, bare = zip(*pairs, strict=True)
    return spread("with words", worded) | spread("without", bare)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("data", "model", "without_words"):
        parser.add_argument(argument, type=Path)
    print(json.dumps(measure(**vars(parser.parse_args()))))

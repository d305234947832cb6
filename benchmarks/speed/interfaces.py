"""Times every interface on one graph and its model, with a real Redis, beside the floors."""

import gc
import json
import random
import shutil
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed import floors
from benchmarks.speed.routes import BATCH, INGESTED_BATCHES, Routes
from benchmarks.speed.timing import DEFAULTS, Figures, run, timed
from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain_model.folder import MANIFEST, Model, load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.folder import read_split
from kgbrain_training.evaluation.ranks import evaluate
from tests.service.processes import RedisServer, Service

MOST_RETRAINED = 1_000_000  # facts: a run on more takes minutes to reach the network
ONLY_WHEN_ASKED = {"KGBRAIN_AFTER_CHANGES": str(10**9), "KGBRAIN_AFTER_MINUTES": str(10**6)}


def commands(data: Path, model: Path) -> Figures:
    figures = {"--help, s": min(run("--help").seconds for _ in range(3))}
    if (data / "test.tsv").exists():
        for name, flags in (("evaluate", ()), ("evaluate --network-only", ("--network-only",))):
            seconds, _, output = run("evaluate", model, data, "--json", *flags)
            figures |= {f"{name}, s": seconds, f"MRR of {name}": json.loads(output)["mrr"]}
        figures["ranking by the network, s"] = _ranking_seconds(data, model)
    return figures


def _ranking_seconds(data: Path, model: Path) -> float:
    """As PyKEEN's evaluator is timed: with the model and the facts already in memory."""
    train, valid, test = (read_split(data, name) for name in ("train", "valid", "test"))
    predictor = Predictor.of_facts(load_model(model), train)
    return timed(lambda facts: evaluate(predictor, facts, valid, network_only=True), [test])[0]


def service(data: Path, model_path: Path) -> Figures:
    model, chance = load_model(model_path), random.Random(0)
    stored = read_split(data, "train")
    unstored = list(filter(model.vocabulary.covers, read_split(data, "test"))) or [
        (head, relation, chance.choice(stored)[2]) for head, relation, _ in stored
    ]
    chance.shuffle(stored)
    chance.shuffle(unstored)
    gc.freeze()  # or collecting these lists would pass for the service's delay
    figures: Figures = {"entities": model.manifest.entities, "facts": len(stored)}
    with TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        folder = Path(name)
        store = "--data-dir", folder / "data", "--redis-url", redis.url
        figures["import, s"], figures["import, MB"], _ = run("import", data / "train.tsv", *store)
        if (data / "labels.tsv").exists():
            run("import", data / "labels.tsv", *store)
        figures["export, s"] = run("export", *store, "--out", folder / "facts.tsv").seconds
        twin = _install(model, folder, redis.url)
        figures |= floors.empty_route()
        figures |= floors.product(len(model.embeddings.codes), _width(model))

        started = time.perf_counter()
        with Service(*store, log=folder / "log", env=DEFAULTS | ONLY_WHEN_ASKED) as served:
            figures["start to ready, s"] = time.perf_counter() - started
            routes = Routes(served.url, stored, unstored)
            figures |= routes.asking()
            figures["serving, MB"] = psutil.Process(served.process.pid).memory_info().rss / 2**20
            if len(stored) <= MOST_RETRAINED:
                figures |= routes.retraining()
            served.stop()
        with Service(*store, "--no-retrain", log=folder / "log", env=DEFAULTS) as served:
            routes = Routes(served.url, stored, unstored)
            figures |= routes.swapping(twin)
            batches = list(islice(routes.new_facts(BATCH), INGESTED_BATCHES))
            figures |= routes.ingesting(batches) | floors.pipelined_xadd(redis.client, batches)
            figures |= routes.importing()
    return figures


def _width(model: Model) -> int:
    return model.manifest.recipe["architecture"]["width"]


def _install(model: Model, folder: Path, redis_url: str) -> str:
    """Activates the model. Returns the id of a copy, which is there to swap to."""
    twin = model.manifest.model_copy(update={"id": f"{model.manifest.id}-twin"})
    shutil.copytree(model.path, folder / "twin")
    (folder / "twin" / MANIFEST).write_text(twin.model_dump_json())
    with open_store(folder / "data", redis_url) as store:
        for path in (folder / "twin", model.path):
            Registry(store).adopt(path)
    return twin.id

"""What the benchmarks of retraining share."""

import json
import random
from pathlib import Path
from typing import Any

from benchmarks.speed.timing import DEFAULTS
from kgbrain.registry.versions import Registry
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain_model.folder import load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.folder import read_split
from kgbrain_training.evaluation.ranks import filtered_ranks
from tests.service.processes import run_kgbrain


class Benchmark:
    """A data folder's training facts in a seeded random order, and a sample of its test facts."""

    def __init__(self, data: Path, test_facts: int) -> None:
        chance = random.Random(0)
        self.facts, test = read_split(data, "train"), read_split(data, "test")
        chance.shuffle(self.facts)
        self._asked = chance.sample(test, min(test_facts, len(test)))
        self._true = self.facts + read_split(data, "valid") + test

    def retrain(self, data_dir: Path, *options: object) -> dict[str, Any]:
        run = run_kgbrain("retrain", "--data-dir", data_dir, "--json", *options, env=DEFAULTS)
        if run.returncode:
            raise SystemExit(run.stderr)
        return json.loads(run.stdout)

    def test_mrr(self, data_dir: Path, *, network_only: bool = False) -> float:
        """Of the store's active model on the store's graph, filtered by all the true facts."""
        with open_store(data_dir, None) as store:
            registry = Registry(store)
            model = load_model(registry.path(registry.active_id()))
            predictor = Predictor.of_facts(model, Replica(store).knowledge.believed())
        ranks = filtered_ranks(predictor, self._asked, self._true, network_only=network_only)
        return round(float((1 / ranks).mean()), 4)

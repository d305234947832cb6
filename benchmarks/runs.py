"""Trains and scores models for the benchmarks, and keeps each result so that it is made once."""

import json
import math
import os
import platform
import shlex
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kgbrain_model.folder import MANIFEST, load_model, read_manifest
from kgbrain_model.folder.manifest import Manifest
from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.folder import read_split, read_training_data
from kgbrain_training.embeddings.local_structures import LocalStructures
from kgbrain_training.evaluation.metrics import summarise
from kgbrain_training.evaluation.ranks import filtered_ranks
from kgbrain_training.options import TrainOptions

# How many structures surround a question's subject: stars' edges, 2-cycles and triangles.
STRUCTURES = {"under 10": (0, 9), "10 to 50": (10, 50), "over 50": (51, math.inf)}
COUNTED = 256  # the cap, which is high enough for counts up to 50 to be exact

Result = dict[str, Any]


class Run(NamedTuple):
    data: str  # a folder under the data root
    options: TrainOptions
    test_facts: int | None = None  # a seeded sample; None: all
    fused: bool = True  # False: the network gets nearly all the time, and is scored alone

    def arguments(self) -> list[str]:
        given = self.options.model_dump(exclude_defaults=True)
        ablations = [word for part in given.pop("ablate", ()) for word in ("--ablate", part)]
        pairs = (
            (f"--{key.replace('_', '-')}", f"{one:g}" if key == "minutes" else one)
            for key, one in given.items()
        )
        return [str(word) for pair in pairs for word in pair] + ablations

    @property
    def name(self) -> str:
        return "_".join([self.data, *(word.removeprefix("--") for word in self.arguments())])


class Bench(NamedTuple):
    data_root: Path
    out: Path  # holds a model folder and a JSON file for each run
    jobs: int = 1

    def results(self, runs: Iterable[Run]) -> dict[Run, Result]:
        """Each job gets an equal share of the cores, and each run a process of its own."""
        runs = list(dict.fromkeys(runs))
        self.out.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // self.jobs, 1)))
        with ProcessPoolExecutor(self.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
            waiting = {pool.submit(self.make, run): run for run in runs if not self.kept(run)}
            for done in as_completed(waiting):
                print(waiting[done].name, done.exception() or "done", flush=True)
        return {run: result for run in runs if (result := self.kept(run))}

    def kept(self, run: Run) -> Result | None:
        path = self._result_path(run)
        return json.loads(path.read_text()) if path.exists() else None

    def make(self, run: Run) -> None:
        manifest, data = self._trained(run), self.data_root / run.data
        by_steps = run.options.model_copy(update={"minutes": None, "steps": manifest.steps})
        arguments = run._replace(options=by_steps).arguments()
        command = ["kgbrain", "train", f"data/{run.data}", "--out", "model", *arguments]
        result = {
            "data": run.data,
            "command": shlex.join(command),
            "hardware": f"{manifest.device} ({platform.machine()}), "
            f"threads: {os.environ['OMP_NUM_THREADS']}",
            **manifest.model_dump(include={"options", "steps", "seconds", "quality", "curve"}),
            **scores(self.out / run.name, data, run.test_facts, run.fused),
        }
        draft = self.out / f"{run.name}.draft"
        draft.write_text(json.dumps(result, indent=1))
        draft.replace(self._result_path(run))

    def _trained(self, run: Run) -> Manifest:
        from kgbrain_training.pipeline import train

        model = self.out / run.name
        if (model / MANIFEST).exists():
            return read_manifest(model)
        resumed = run.options.model_copy(update={"resume": True})
        data = read_training_data(self.data_root / run.data)
        return train(data, model, resumed, fuser_effort=float(run.fused))

    def _result_path(self, run: Run) -> Path:
        return self.out / f"{run.name}_test_{run.test_facts or 'all'}.json"


def scores(model: Path, data: Path, test_facts: int | None, fused: bool) -> Result:
    """Filtered test ranks. A sample of the facts is still filtered by all of them."""
    given, loaded = read_training_data(data), load_model(model)
    every = sorted(set(read_split(data, "test")).difference(given.facts))
    test = [every[at] for at in np.random.default_rng(0).permutation(len(every))[:test_facts]]
    predictor = Predictor.of_facts(loaded, given.facts, device="cpu")
    ranks = partial(filtered_ranks, predictor, test, given.valid + every)
    network = ranks(network_only=True)
    names = predictor.vocabulary
    edges, entities = both_ways(names.encode(given.facts)), len(names.entities)
    finder = LocalStructures(edges, entities)
    firsts = [np.arange(len(edges)), finder.cycles(COUNTED)[:, 0], finder.triangles(COUNTED)[:, 0]]
    around = np.bincount(edges[np.concatenate(firsts), 0], minlength=entities)
    counts = around[names.encode(test)[:, ::2]]
    return {
        "test_facts": len(test),
        "network": summarise(network),
        "fused": summarise(ranks()) if fused else None,
        "by_structures": {
            name: {"questions": int(within.sum()), **summarise(network[within])}
            for name, (low, high) in STRUCTURES.items()
            if (within := (low <= counts) & (counts <= high)).any()
        },
    }

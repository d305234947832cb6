"""Start, memory, pauses, import and export on large graphs, beside another checkout.

    python -m benchmarks.size --graph data/1m runs/1m --bare data/2m --baseline ../kgbrain-0.1.0

A `--graph` is a data folder and a model; a `--bare` graph is served with no model. Each is put in
a durable Redis of its own. It needs the `bench` extra, redis-server, and a quiet machine.
"""

import gc
import json
import random
import time
import zipfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.speed.routes import IMPORTED, Routes
from benchmarks.speed.timing import Figures, run
from kgbrain_model.facts import Triple
from tests.service.processes import RedisServer, Service, wait_until

ROOT = Path(__file__).parents[1]
MEGABYTE = 2**20


class Installation(NamedTuple):
    """A checkout's command, on a store."""

    checkout: Path
    folder: Path
    redis_url: str

    @property
    def env(self) -> dict[str, str | None]:
        packages = (self.checkout / name for name in ("model", "training", "service"))
        return {
            "PYTHONPATH": ":".join(map(str, packages)),
            "KGBRAIN_DATA_DIR": str(self.folder / "data"),
            "KGBRAIN_REDIS_URL": self.redis_url,
            "KGBRAIN_TEXT_MODEL": "none",  # as the baseline has none
        }

    @contextmanager
    def serving(self, figures: Figures, name: str, workers: int = 1) -> Iterator[Service]:
        started, arguments = time.perf_counter(), ("--no-retrain", "--workers", workers)
        with Service(*arguments, log=self.folder / "log", env=self.env) as served:
            figures[f"{name}, s"] = time.perf_counter() - started
            yield served


@contextmanager
def installed(checkout: Path) -> Iterator[Installation]:
    with TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        yield Installation(checkout, Path(name), redis.url)


def with_model(checkout: Path, data: Path, model: Path) -> Figures:
    figures: Figures = {}
    stored, unstored = _sample(data / "train.tsv"), _sample(data / "test.tsv")
    with installed(checkout) as one:
        run("restore", _backup_of(model, one.folder), env=one.env)
        figures["import, s"], figures["import, MB"], _ = run(
            "import", data / "train.tsv", env=one.env
        )
        if (data / "labels.tsv").exists():
            run("import", data / "labels.tsv", env=one.env)
        figures["export, s"] = run("export", "--out", one.folder / "facts.tsv", env=one.env).seconds
        with one.serving(figures, "start to ready") as served:
            routes = Routes(served.url, stored, unstored)
            figures |= routes.single_questions()
            figures["serving, MB"] = _resident(served)
            figures |= routes.swapping("twin") | routes.importing()
            time.sleep(1)
            figures["after the swap and the upload, MB"] = _resident(served)
        if checkout == ROOT:
            with one.serving(figures, "start of two workers", workers=2) as served:
                wait_until(lambda: served.output().count('"serving"') == 3)
                for _ in range(4):  # each on a new connection, which either worker may take
                    Routes(served.url, stored, unstored).single_questions()
                workers = psutil.Process(served.process.pid).children()
                own = max((one.memory_full_info() for one in workers), key=lambda used: used.uss)
                figures["a worker's own, MB"] = own.uss / MEGABYTE
                figures["of that, in no file, MB"] = (own.rss - own.shared) / MEGABYTE
            (one.folder / "data" / "snapshot").unlink(missing_ok=True)
            with one.serving(figures, "start with no snapshot"):
                pass
    return figures


def bare(checkout: Path, data: Path) -> Figures:
    figures: Figures = {}
    stored = _sample(data / "train.tsv")
    with installed(checkout) as one:
        for _ in range(2):  # the first start reads Python's own files from the disk
            with one.serving(figures, "empty start") as served:
                empty = _resident(served)
        facts = json.loads(run("import", data / "train.tsv", "--json", env=one.env).output)["facts"]
        with one.serving(figures, "start to ready") as served:
            Routes(served.url, stored, stored).single_questions(include_known=True)
            figures["bytes a fact"] = (_resident(served) - empty) * MEGABYTE / facts
    return figures | {
        "start against an empty one": figures["start to ready, s"] / figures["empty start, s"]
    }


def _resident(served: Service) -> float:
    return psutil.Process(served.process.pid).memory_info().rss / MEGABYTE


def _sample(path: Path) -> list[Triple]:
    with path.open(encoding="utf-8") as lines:
        facts = [tuple(line.rstrip("\n").split("\t")) for line in islice(lines, IMPORTED)]
    random.Random(0).shuffle(facts)
    gc.freeze()  # or collecting these lists would pass for the service's delay
    return facts


def _backup_of(model: Path, folder: Path) -> Path:
    """No facts, the model, and a twin to swap to. Every release restores format 1."""
    path, manifest = folder / "models.zip", json.loads((model / "manifest.json").read_text())
    listed = {key: manifest[key] for key in ("created_at", "facts", "parent", "quality")}
    versions = {id: {"id": id, "verified": None, "changes": 0, **listed} for id in ("one", "twin")}
    with zipfile.ZipFile(path, "w") as archive:
        index = {"format": 1, "changes": 0, "control": {"versions": versions, "active": "one"}}
        archive.writestr("backup.json", json.dumps(index))
        archive.writestr("facts.jsonl", "")
        for id in versions:
            archive.writestr(f"models/{id}/manifest.json", json.dumps(manifest | {"id": id}))
            for name in manifest["checksums"]:
                archive.write(model / name, f"models/{id}/{name}")
    return path


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--graph", nargs=2, type=Path, action="append", default=[], metavar=("DATA", "MODEL"))
    option("--bare", type=Path, action="append", default=[], metavar="DATA")
    option("--baseline", type=Path, help="another checkout, which must open the models too")
    given = parser.parse_args()
    checkouts = {"this": ROOT, **({"baseline": given.baseline.resolve()} if given.baseline else {})}
    jobs = [(with_model, paths) for paths in given.graph] + [(bare, [data]) for data in given.bare]
    for measure, paths in jobs:
        for name, checkout in checkouts.items():
            figures = {key: round(value, 2) for key, value in measure(checkout, *paths).items()}
            print(paths[0].name, name, json.dumps(figures, indent=1), flush=True)


if __name__ == "__main__":
    main()

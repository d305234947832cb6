"""After 5% new facts, how much of a cold run's time does a warm one need to match it?

python -m benchmarks.warm_start DATA --minutes 10 --share 0.1 --share 0.18
"""

import json
import shutil
import tempfile
from pathlib import Path

import typer

from benchmarks.retraining import Benchmark
from kgbrain.store import open_store
from kgbrain.store.replica import Replica
from kgbrain.store.writing.writes import Write
from kgbrain_model.facts import Statement, Triple

NEW_SHARE = 0.05


def tell(data_dir: Path, facts: list[Triple]) -> None:
    with open_store(data_dir, None) as store:
        Replica(store).write(Write([Statement(*fact) for fact in facts]))


def main(
    data: Path, minutes: float = 10.0, share: list[float] | None = None, test_facts: int = 5000
) -> None:
    """`minutes` is a cold run's budget, and each `share` a warm run's part of it."""
    benchmark = Benchmark(data, test_facts)

    def report(run: str, data_dir: Path, budget: float | None) -> None:
        """`seconds` includes the judging. A rejected run shows the old model's MRR."""
        result = benchmark.retrain(data_dir, "--minutes", budget) if budget else {}
        row = {
            "run": run,
            "minutes": budget,
            **{key: result.get(key) for key in ("outcome", "seconds")},
            "test_mrr": benchmark.test_mrr(data_dir),
            "network_test_mrr": benchmark.test_mrr(data_dir, network_only=True),
        }
        print(json.dumps(row), flush=True)

    old = round(len(benchmark.facts) * (1 - NEW_SHARE))
    with tempfile.TemporaryDirectory() as folder:
        base, cold = Path(folder, "base"), Path(folder, "cold")
        tell(base, benchmark.facts[:old])
        report("before the new facts", base, minutes)
        tell(base, benchmark.facts[old:])
        report("with the new facts, not retrained", base, None)
        tell(cold, benchmark.facts)
        report("cold", cold, minutes)
        for number, part in enumerate(share or [0.1, 0.18]):
            report("warm", shutil.copytree(base, Path(folder, f"warm-{number}")), minutes * part)


if __name__ == "__main__":
    typer.run(main)

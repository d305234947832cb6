"""The papers' figures beside ours. Run it again to go on where it stopped.

    python -m benchmarks.reproduce --data-root data --out runs/reproduce --jobs 2

It writes results.json, results.md and convergence.svg. `--only` picks sections or runs to make,
and the tables always show every finished run. A model folder that is already in `--out` under a
run's name (see `--list`) is scored without being trained again.
"""

import json
import statistics
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.runs import Bench, Result, Run
from benchmarks.tables import table
from kgbrain_model.networks.architecture import Architecture
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.decoders.base import TripleDecoder
from kgbrain_training.options import TrainOptions
from kgbrain_training.report.charts import line_chart

# MRR and Hits@10, as published.
MAIN = {
    ("gi-kbgat", "conv-transr"): {"fb15k-237": ".339 (.528)", "wn18rr": ".466 (.529)"},
    ("gi-kbgat", "conv-transe"): {"fb15k-237": ".355 (.538)", "wn18rr": ".459 (.525)"},
    ("gi-kbgat", "interacte"): {"fb15k-237": ".355 (.541)", "wn18rr": ".467 (.529)"},
    ("lsa-gat", "lsa-conv"): {"fb15k-237": ".47 (.60)", "wn18rr": ".44 (.58)"},
    ("lsa-gat", "conv-transr"): {},
    ("none", "conv-transr"): {},
}
ENCODERS = [(name, ()) for name in ("gi-kbgat", "lsa-gat", "kbgat", "none")]
ABLATIONS = [
    *(("gi-kbgat", parts) for parts in [(), ("gate",), ("relation-update",)]),
    ("gi-kbgat", ("gate", "relation-update")),
    *(("lsa-gat", parts) for parts in [(), ("cycles",), ("triangles",), ("stars",)]),
]
FIGURES = ("mrr", "hits@1", "hits@3", "hits@10")

Groups = dict[str, list[Result]]  # a variant's results, one for each seed


def sections(given: Namespace) -> dict[str, list[Run]]:
    def run(data: str, minutes: float | None, **options: object) -> Run:
        options["text_model"] = "none"  # the papers read no text
        chosen = TrainOptions.given(minutes=minutes, device=given.device, **options)
        by_triple = issubclass(DECODERS[chosen.decoder or Architecture.decoder], TripleDecoder)
        return Run(data, chosen, given.test_facts if by_triple else None, fused=False)

    def seeded(variants: Iterable[tuple[str, tuple[str, ...]]]) -> list[Run]:
        minutes, steps = None if given.small_steps else given.small_minutes, given.small_steps
        return [
            run(given.small, minutes, steps=steps, encoder=encoder, ablate=ablate, seed=seed)
            for encoder, ablate in variants
            for seed in range(given.seeds)
        ]

    main = [
        run(data, given.minutes, encoder=encoder, decoder=decoder)
        for encoder, decoder in MAIN
        for data in given.large
    ]
    return {"main": main, "encoders": seeded(ENCODERS), "ablations": seeded(ABLATIONS)}


def spread(values: Iterable[float]) -> str:
    values = list(values)
    deviation = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.3f}{deviation}"


def by_variant(results: list[Result]) -> Groups:
    groups = defaultdict(list)
    for result in results:
        encoder, ablate = result["options"]["encoder"], result["options"]["ablate"]
        groups[f"{encoder} without {' or '.join(ablate)}" if ablate else encoder].append(result)
    return groups


def main_rows(results: list[Result]) -> Iterator[list[object]]:
    for result in sorted(results, key=lambda one: one["data"]):
        encoder, decoder = (result["options"][key] for key in ("encoder", "decoder"))
        ours = result["network"]
        yield [
            result["data"],
            f"{encoder} + {decoder}",
            MAIN[encoder, decoder].get(result["data"], ""),
            f"{ours['mrr']:.3f} ({ours['hits@10']:.3f})",
            result["test_facts"],
            f"{result['seconds'] / 60:.1f} min, {result['steps']} steps",
            result["hardware"],
            f"`{result['command']}`",
        ]


def seeded_table(title: str, groups: Groups) -> str:
    rows = (
        [
            name,
            len(results),
            round(statistics.mean(one["steps"] for one in results)),
            round(statistics.mean(one["seconds"] for one in results)),
            *(spread(one["network"][figure] for one in results) for figure in FIGURES),
        ]
        for name, results in groups.items()
    )
    return table(title, ["Encoder", "Seeds", "Steps", "Seconds", *FIGURES], rows)


def structure_rows(groups: Groups) -> Iterator[list[object]]:
    for name, results in groups.items():
        for count, first in results[0]["by_structures"].items():
            parts = [one["by_structures"][count] for one in results]
            figures = (spread(part[figure] for part in parts) for figure in FIGURES)
            yield [name, count, first["questions"], *figures]


def convergence(groups: Groups) -> str:
    """The mean over seeds, at the steps where every seed was validated."""
    series = {}
    for name, results in groups.items():
        curves = [{one["step"]: one["network"] for one in each["curve"]} for each in results]
        steps = sorted(set.intersection(*map(set, curves)))
        series[name] = [(at, statistics.mean(curve[at] for curve in curves)) for at in steps]
    return line_chart(series, "step", "validation MRR") if any(series.values()) else ""


def write(out: Path, small: str, results: dict[str, list[Result]]) -> None:
    encoders = by_variant(results["encoders"])
    large = {
        f"{one['data']}: {one['options']['encoder']} + {one['options']['decoder']}": [one]
        for one in results["main"]
    }
    columns = ["Data", "Model", "Published", "Network alone", "Test facts"]
    tables = [
        table(
            "Filtered test MRR (Hits@10)",
            [*columns, "Budget", "Hardware", "Command"],
            main_rows(results["main"]),
        ),
        seeded_table(f"Encoders on {small}, network alone", encoders),
        seeded_table(f"Ablations on {small}, network alone", by_variant(results["ablations"])),
        table(
            "By the number of local structures around the subject, network alone",
            ["Model", "Structures", "Questions", *FIGURES],
            structure_rows({f"{small}: {name}": one for name, one in encoders.items()} | large),
        ),
    ]
    (out / "results.json").write_text(json.dumps(results, indent=1))
    (out / "results.md").write_text("\n".join(tables), "utf-8")
    if chart := convergence(encoders):
        (out / "convergence.svg").write_text(chart, "utf-8")


def arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    option = parser.add_argument
    option("--data-root", type=Path, default="data", help="holds a folder for each data set")
    option("--out", type=Path, default="runs/reproduce", help="for models and results")
    option("--large", nargs="+", default=["fb15k-237", "wn18rr"], help="data of the main rows")
    option("--minutes", type=float, default=20, help="for each main row")
    option("--small", default="codex-s", help="data of the encoders and ablations")
    option("--small-minutes", type=float, default=2, help="for each of those runs")
    option("--small-steps", type=int, help="or give each the same number of steps")
    option("--seeds", type=int, default=3, help="for each encoder and ablation")
    option("--test-facts", type=int, default=2000, help="sampled, for a whole-triple decoder")
    option("--device", default="auto", help="auto, cpu or cuda")
    option("--jobs", type=int, default=1, help="runs at once")
    option("--only", nargs="*", help="main, encoders, ablations or parts of run names")
    option("--list", action="store_true", help="name the chosen runs, and stop")
    return parser.parse_args()


def main() -> None:
    given = arguments()
    bench, planned = Bench(given.data_root, given.out, given.jobs), sections(given)
    chosen = dict.fromkeys(
        run
        for section, runs in planned.items()
        for run in runs
        if given.only is None or any(word == section or word in run.name for word in given.only)
    )
    if given.list:
        for run in chosen:
            print(run.name, "done" if bench.kept(run) else "to do")
        return
    failed = len(chosen) - len(bench.results(chosen))
    kept = {name: list(filter(None, map(bench.kept, runs))) for name, runs in planned.items()}
    write(given.out, given.small, kept)
    print(given.out / "results.md")
    if failed:
        raise SystemExit(f"{failed} runs failed")


if __name__ == "__main__":
    main()

"""Times every interface beside PyKEEN and the floors, and writes results.md and results.json.

    python -m benchmarks.speed --data-root data --out runs/speed

It needs the `bench` extra, redis-server, and a quiet machine. What is trained is kept in `--out`
and reused, so only the first run takes long.
"""

import json
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from benchmarks import generated
from benchmarks.speed import interfaces, training
from benchmarks.speed.report import markdown
from benchmarks.speed.timing import Figures
from benchmarks.speed.training import kept
from kgbrain.demo import DEMO_DATA

GENERATED = {"150k": (150_000, 3_000_000), "1m": (1_000_000, 5_000_000)}  # entities, facts


def data_of(graph: str, given: Namespace) -> Path:
    if graph not in GENERATED:
        return DEMO_DATA if graph == "demo" else given.data_root.resolve() / graph
    data = given.out / graph / "data"
    if not (data / "train.tsv").exists():
        generated.generate(data, *GENERATED[graph])
    return data


def measure(graph: str, given: Namespace) -> Figures:
    folder, data = given.out / graph, data_of(graph, given)
    folder.mkdir(parents=True, exist_ok=True)
    model, weights, figures = folder / "model", folder / "peer.pt", {}
    has_peer = graph not in ("demo", *GENERATED) and find_spec("pykeen") is not None
    if has_peer and "peer" in given.parts:
        figures |= kept(folder / "peer.json", lambda: training.train_peer(data, weights))
    if has_peer and {"peer", "race"} <= set(given.parts):
        mrr = figures["PyKEEN's MRR"]
        figures |= kept(folder / "race.json", lambda: training.race(data, folder / "racer", mrr))
    if "train" in given.parts:
        minutes = dict(given.minutes).get(graph)
        figures |= kept(folder / "train.json", lambda: training.train(data, model, minutes))
        if graph in GENERATED:
            shares = kept(folder / "rules.json", lambda: generated.recovered(model, data))
            figures |= {f"{rule} rule recovered": share for rule, share in shares.items()}
    if "commands" in given.parts:
        figures |= interfaces.commands(data, model)
    if "service" in given.parts:
        figures |= interfaces.service(data, model)
    if has_peer and {"commands", "service"} & set(given.parts):
        from benchmarks.speed.peer import Peer

        peer = Peer(data)
        if weights.exists():
            peer.load(weights)
        figures |= peer.predict() if "service" in given.parts else {}
        figures |= peer.evaluate() if "commands" in given.parts else {}
    return figures


def budget(text: str) -> tuple[str, float]:
    graph, minutes = text.split("=")
    return graph, float(minutes)


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    option, parts = parser.add_argument, ["peer", "race", "train", "commands", "service"]
    option("--data-root", type=Path, default="data", help="holds a folder for each data set")
    option("--out", type=Path, default="runs/speed", help="for models and results")
    graphs = ["demo", "fb15k-237", "wn18rr", *GENERATED]
    option("--graphs", nargs="+", default=graphs, help="these, or other folders of the data root")
    option("--parts", nargs="+", default=parts, choices=parts, help="the rest keep their figures")
    option("--minutes", nargs="+", default=[], type=budget, help="for training: GRAPH=MINUTES")
    given = parser.parse_args()
    path = given.out / "results.json"
    for graph in given.graphs:
        figures = measure(graph, given)
        results = json.loads(path.read_text()) if path.exists() else {}
        results[graph] = results.get(graph, {}) | figures
        path.write_text(json.dumps(results, indent=1))
        path.with_suffix(".md").write_text(markdown(results), "utf-8")
    print(path.with_suffix(".md").read_text("utf-8"))


if __name__ == "__main__":
    main()

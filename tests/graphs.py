"""Small generated graphs with known rules."""

import random

import numpy as np

from kgbrain_model.graph.index import REMOVED


def homes(objects=90, seed=0):
    """An object is in the room that its container is in, and made of its kind's material."""
    rng = random.Random(seed)
    facts = [(f"box{box}", "in_room", f"room{box % 5}") for box in range(15)]
    for number in range(objects):
        name, box, kind = f"thing{number}", rng.randrange(15), rng.randrange(6)
        facts += [
            (name, "stored_in", f"box{box}"),
            (name, "found_in", f"room{box % 5}"),
            (name, "kind", f"kind{kind}"),
            (name, "made_of", f"material{kind}"),
        ]
    return facts


def write_tsv(path, facts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(fact) + "\n" for fact in facts))


def add(predictor, facts, value=0):
    ids, graph = predictor.vocabulary.encode(facts), predictor.graph
    graph.make_room(len(predictor.vocabulary.entities))
    graph.update(ids, np.zeros(len(ids), np.bool_), np.full(len(ids), value, np.int32))


def remove(predictor, facts):
    add(predictor, facts, REMOVED)

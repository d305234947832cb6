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


def pantry():
    """Ann is allergic to peanuts. All that was told of the other foods is that they are safe."""
    facts = [("ann", "allergic_to", "peanuts"), ("nut_spread", "contains", "peanuts")]
    for food in ("nut_spread", *(f"food{number}" for number in range(12))):
        safe_for = ("bob", "cy") if food == "nut_spread" else ("ann", "bob", "cy")
        facts += [(food, "is_a", "food"), *((food, "safe_for", one) for one in safe_for)]
    return [*facts, ("jar", "instance_of", "nut_spread")]


def belongings(seed=0):
    """A thing is kept where its kind is. Colours and owners are random, and plates have no owner.

    The first thing of each kind has only its kind and its colour told.
    """
    rng, facts = random.Random(seed), []
    for place, kind in enumerate(("fork", "plate", "book", "towel", "mug", "shoe")):
        for number in range(6):
            thing = f"{kind}{number}"
            facts += [(thing, "instance_of", kind), (thing, "colour", f"colour{rng.randrange(3)}")]
            if number:
                facts.append((thing, "kept_in", f"place{place}"))
            if number and kind != "plate":
                facts.append((thing, "owner", f"person{rng.randrange(3)}"))
    return facts

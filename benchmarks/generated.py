"""Writes a data folder of any size, with power-law degrees and planted rules.

python -m benchmarks.generated data/large --entities 150000 --facts 3000000
"""

from pathlib import Path

import numpy as np
import typer

from kgbrain_model.arrays import Ints
from kgbrain_model.facts import Question
from kgbrain_model.folder import load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.folder import read_split

# A rule's head holds along the path of its body, for this share of the paths. `~` turns a step.
RULES = {"inverse": ("~a",), "triangle": ("b", "c"), "chain": ("d", "e", "f")}
HOLDS = 0.8
PLANTED_SHARE = 0.02  # of the facts, for each relation of a body
NOISE_RELATIONS = 200
EXPONENT = 0.8  # the n-th commonest entity has a weight of n to the minus this
MOST_HELD_OUT = 20_000


def generate(folder: Path, entities: int = 150_000, facts: int = 3_000_000, seed: int = 0) -> None:
    """`facts` go to train.tsv, and up to 20,000 more to each of valid.tsv and test.tsv."""
    rng, held_out = np.random.default_rng(seed), min(facts // 20, MOST_HELD_OUT)
    weights = np.arange(1, entities + 1) ** -EXPONENT

    def popular(count: int) -> Ints:
        return rng.choice(entities, count, p=weights / weights.sum())

    pairs: dict[str, Ints] = {}
    planted = min(round(PLANTED_SHARE * facts), entities)
    for head, body in RULES.items():
        starts = ends = rng.permutation(entities)[:planted]
        for step in body:  # each relation of a body gives an entity one successor
            following = popular(entities)[ends]
            pair = (following, ends) if step.startswith("~") else (ends, following)
            pairs[step.removeprefix("~")], ends = np.column_stack(pair), following
        pairs[head] = np.column_stack([starts, ends])[rng.random(planted) < HOLDS]
    names = [*pairs, *(f"r{at}" for at in range(NOISE_RELATIONS))]
    ruled = [np.insert(some, 1, at, axis=1) for at, some in enumerate(pairs.values())]

    heads = np.concatenate([rng.permutation(entities), popular(facts + facts // 2)])
    relations = len(pairs) + (NOISE_RELATIONS * rng.random(len(heads)) ** 2).astype(np.int64)
    noise = np.column_stack([heads, relations, popular(len(heads))])
    rows = np.concatenate([*ruled, noise])
    rows = rows[rows[:, 0] != rows[:, 2]]
    keys = (rows[:, 0] * entities + rows[:, 2]) * len(names) + rows[:, 1]
    first = np.sort(np.unique(keys, return_index=True)[1])[: facts + 2 * held_out]
    parts = np.split(rng.permutation(rows[first]), [held_out, 2 * held_out])
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in zip(("test", "valid", "train"), parts, strict=True):
        lines = (f"e{h}\t{names[r]}\te{t}\n" for h, r, t in part.tolist())
        (folder / f"{name}.tsv").write_text("".join(lines))


def recovered(model: Path, data: Path) -> dict[str, float]:
    """For each rule, the share of its test facts that come first, with its body as the reason."""
    loaded = load_model(model)
    predictor, test = Predictor.of_facts(loaded, loaded.facts()), read_split(data, "test")

    def is_recovered(head: str, rule: str, tail: str) -> bool:
        question, body = Question(head, rule), [step.removeprefix("~") for step in RULES[rule]]
        first = [guess.entity for guess in predictor.rank([question])[0].top(1)]
        (reasons,) = predictor.explain(question, [tail])
        return first == [tail] and any([r for _, r, _ in one.facts] == body for one in reasons)

    return {
        rule: float(np.mean([is_recovered(*fact) for fact in test if fact[1] == rule]))
        for rule in RULES
    }


if __name__ == "__main__":
    typer.run(generate)

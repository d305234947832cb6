"""Random joined questions, and their answers by pyoxigraph's SPARQL."""

from urllib.parse import quote, unquote

from kgbrain.schemas.patterns import variables_of

BASE = "http://example.org/"


def iri(name: str) -> str:
    return BASE + quote(name)


def random_patterns(rng, facts, about, size, free_relations=0.0) -> list[list[str]]:
    """Connected facts, in which the entities that join them and some others become variables."""
    chosen = [rng.choice(facts)]
    while len(chosen) < size:
        chosen.append(rng.choice(about[rng.choice(rng.choice(chosen)[::2])]))
    ends = [name for fact in chosen for name in fact[::2]]
    loose = [name for name in ends if ends.count(name) == 1]
    kept = {*rng.sample(loose, min(len(loose), 1)), *(n for n in loose if rng.random() < 0.5)}
    names = {name: f"?v{at}" for at, name in enumerate(ends) if name not in kept}
    return [
        [names.get(head, head), "?r" if rng.random() < free_relations else r, names.get(tail, tail)]
        for head, r, tail in chosen
    ]


def sparql(where, absent=(), select=None) -> str:
    def block(patterns):
        terms = ([t if t[0] == "?" else f"<{iri(t)}>" for t in pattern] for pattern in patterns)
        return " . ".join(map(" ".join, terms))

    unless = f" FILTER NOT EXISTS {{ {block(absent)} }}" if absent else ""
    return f"SELECT DISTINCT {' '.join(select or variables_of(where))} {{ {block(where)}{unless} }}"


def rows_of(store, text: str):
    return ([term.value for term in solution] for solution in store.query(text))


def names_of(row) -> tuple[str, ...]:
    return tuple(unquote(value.removeprefix(BASE)) for value in row)

"""An instance with no answer of its own to a question takes those of its class."""

from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Ints, kernel
from kgbrain_model.graph.index import NEIGHBOUR, Graph, Index, holds, span, thinned

INSTANCE_RELATIONS = ("instance_of", "rdf:type", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type")

# Before any sibling is seen, an instance is assumed to follow its class this often.
PRIOR, PRIOR_WEIGHT = 0.85, 2.0
MOST_CLASSES, MOST_SIBLINGS, MOST_ANSWERS = 8, 512, 128

Edge = tuple[int, int, int]


class Inherited(NamedTuple):
    answer: int
    edges: tuple[Edge, ...]  # the instance link, then the class's fact
    held: int  # siblings that have this answer
    cases: int  # siblings that have any

    @property
    def confidence(self) -> float:
        return (self.held + PRIOR * PRIOR_WEIGHT) / (self.cases + PRIOR_WEIGHT)


def class_links(graph: Graph, links: list[int], entity: int) -> list[Edge]:
    return [
        (entity, link, kind)
        for link in links
        for kind in graph.answers(entity, link)[:MOST_CLASSES].tolist()
        if kind != entity
    ]


def inherited_answers(
    graph: Graph, links: list[int], subject: int, relation: int
) -> list[Inherited]:
    """From the subject's classes; or, if it has known answers, the instances of those."""
    if not links or relation & ~1 in links:
        return []
    known = graph.answers(subject, relation)
    if not len(known):
        found = [
            one
            for link in class_links(graph, links, subject)
            for one in _from_class(
                graph, link, relation, graph.answers(link[2], relation)[:MOST_ANSWERS].tolist()
            )
        ]
    else:
        found = []
        for kind in known[:MOST_ANSWERS].tolist():
            for link in links:
                instances = graph.answers(kind, link ^ 1)[: MOST_ANSWERS - len(found)].tolist()
                if bare := [one for one in instances if not len(graph.answers(one, relation ^ 1))]:
                    (shared,) = _from_class(graph, (bare[0], link, kind), relation ^ 1, [subject])
                    found += [
                        shared._replace(answer=one, edges=((one, link, kind), shared.edges[1]))
                        for one in bare
                    ]
    return [one for one in found if one.answer != subject]


def _from_class(graph: Graph, link: Edge, relation: int, answers: list[int]) -> list[Inherited]:
    if not answers:
        return []
    _, instance_of, kind = link
    held = np.zeros(len(answers), np.int64)
    cases = count_siblings(graph.index, kind, instance_of ^ 1, relation, np.array(answers), held)
    return [
        Inherited(answer, (link, (kind, relation, answer)), count, cases)
        for answer, count in zip(answers, held.tolist(), strict=True)
    ]


@kernel
def count_siblings(
    index: Index, kind: int, has_instance: int, relation: int, answers: Ints, held: Ints
) -> int:
    """Adds to `held` the instances that have each answer. Returns how many have any."""
    first, last = span(index, kind, has_instance)
    taken, cases = min(last - first, MOST_SIBLINGS), 0
    for step in range(taken):
        sibling = index.keys[thinned(first, last - first, taken, step)] & NEIGHBOUR
        low, high = span(index, sibling, relation)
        if low < high:
            cases += 1
            for at in range(len(answers)):
                held[at] += holds(index.keys, low, high, relation << 32 | answers[at])
    return cases

"""An instance that is known only by its classes takes their guesses."""

from typing import NamedTuple

from kgbrain_model.graph.index import Graph
from kgbrain_model.vocabularies import spellings

INSTANCE_RELATIONS = ("instance_of", *spellings("rdf:type"))

PRIOR = 0.85  # how often an instance is assumed to follow its class
MOST_CLASSES = 8

Edge = tuple[int, int, int]


class Inherited(NamedTuple):
    answer: int
    probability: float
    link: Edge


def class_links(graph: Graph, links: list[int], entity: int) -> list[Edge]:
    return [
        (entity, link, kind)
        for link in links
        for kind in graph.answers(entity, link)[:MOST_CLASSES].tolist()
        if kind != entity
    ]

"""Imported ontologies entail what owlrl, an independent reasoner, says that they do."""

import random

import owlrl
import pytest
import rdflib
from rdflib import OWL, RDF, RDFS, URIRef

from kgbrain_model.formats import read_bytes
from tests.service.reasoning.graphs import Graph

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")

SUPPORTED = {RDFS.subClassOf, RDFS.subPropertyOf, OWL.inverseOf, OWL.equivalentClass}


def compare(ontology: rdflib.Graph, relations: set) -> int:
    """Asks every question from both ends. Returns how many facts are entailed."""

    def comparable(facts):
        """owlrl also has everything under itself, and under owl:Thing."""
        return {
            (head, relation, tail)
            for head, relation, tail in facts
            if not any(name.startswith(("http://www.w3.org/", "_:")) for name in (head, tail))
            and (head != tail or URIRef(relation) not in SUPPORTED)
        }

    def named(graph):
        facts = (fact for fact in graph if all(isinstance(term, URIRef) for term in fact))
        return comparable(tuple(map(str, fact)) for fact in facts if fact[1] in relations)

    text = ontology.serialize(format="nt").encode()
    graph, stored = Graph(*read_bytes(text, "ontology.nt").statements), named(ontology)
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(ontology)
    expected = named(ontology)
    for relation in map(str, relations):
        found = comparable(graph.holds(None, relation, None))
        assert found == {fact for fact in expected if fact[1] == relation}
    for head, relation in {fact[:2] for fact in expected}:
        found = comparable(graph.holds(head, relation, None))
        assert found == {fact for fact in expected if fact[:2] == (head, relation)}
    for relation, tail in {fact[1:] for fact in expected}:
        found = comparable(graph.holds(None, relation, tail))
        assert found == {fact for fact in expected if fact[1:] == (relation, tail)}
    return len(expected - stored)


def random_ontology(seed: int) -> tuple[rdflib.Graph, set]:
    rng, graph = random.Random(seed), rdflib.Graph()
    things, classes, properties = (
        [URIRef(f"http://example.org/{kind}{at}") for at in range(count)]
        for kind, count in (("thing", 9), ("Class", 6), ("property", 7))
    )
    for count, heads, relations, tails in (
        (12, things, properties, things),
        (6, things, [RDF.type], classes),
        (6, classes, [RDFS.subClassOf] * 5 + [OWL.equivalentClass], classes),
        (3, properties, [RDFS.subPropertyOf], properties),
        (1, properties, [OWL.inverseOf], properties),
        (3, properties, [RDF.type], [OWL.SymmetricProperty, OWL.TransitiveProperty]),
    ):
        for _ in range(count):
            graph.add((rng.choice(heads), rng.choice(relations), rng.choice(tails)))
    chain = rdflib.BNode()
    graph.collection(chain).__iadd__(rng.choices(properties, k=rng.choice([2, 3])))
    graph.add((rng.choice(properties), OWL.propertyChainAxiom, chain))
    return graph, {*properties, RDF.type, RDFS.subClassOf, RDFS.subPropertyOf}


@pytest.mark.parametrize("seed", range(12))
def test_a_random_ontology(seed):
    assert compare(*random_ontology(seed)) > 5


def test_knowrob_with_a_room(shared_data):
    """Without the axioms that are not followed: domains, ranges and restrictions."""
    whole, graph = rdflib.Graph(), rdflib.Graph()
    for name in ("knowrob.owl", "iai_room_v1.owl"):
        whole.parse(shared_data / "robot-ontology" / name)
    for fact in whole:
        is_followed = fact[1] in {*SUPPORTED, RDF.type} or "w3.org" not in fact[1]
        if is_followed and isinstance(fact[2], URIRef | rdflib.BNode):
            graph.add(fact)
    properties = {*graph.subjects(RDF.type, OWL.ObjectProperty), *graph.predicates()}
    assert compare(graph, properties - {OWL.inverseOf, OWL.equivalentClass}) > 250

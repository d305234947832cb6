import json

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.formats import read_bytes, read_file

EX = "http://example.org/"
PREFIXES = f"@prefix : <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
LINKED = json.dumps({"@context": {"@vocab": EX}, "@id": EX + "mug", "in": {"@id": EX + "café"}})


def turtle(body, filename="f.ttl"):
    return read_bytes((PREFIXES + body).encode(), filename)


def xml(body, entities=""):
    return (
        f'<?xml version="1.0"?>\n<!DOCTYPE rdf:RDF [{entities}]>\n'
        f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{EX}">\n'
        f"{body}\n</rdf:RDF>"
    )


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("f.nt", f"\ufeff<{EX}mug> <{EX}in> <{EX}cafe\u0301> .\r\n"),
        ("f.ttl", PREFIXES + ":mug :in :café ."),
        ("f.nq", f"<{EX}mug> <{EX}in> <{EX}café> <{EX}graph> ."),
        ("f.trig", PREFIXES + ":graph { :mug :in :café }"),
        ("f.jsonld", LINKED),
        ("f.json", LINKED),
        ("f.owl", PREFIXES + ":mug :in :café ."),
        (
            "f.owl",
            xml(
                '<rdf:Description rdf:about="&ex;mug"><in rdf:resource="&ex;café"/>'
                "</rdf:Description>",
                f'<!ENTITY ex "{EX}">',
            ),
        ),
    ],
)
def test_iris_are_ids_in_every_syntax(filename, text):
    facts = read_bytes(text.encode(), filename).statements
    assert list(facts) == [Statement(EX + "mug", EX + "in", EX + "café")]


def test_literals_become_labels_or_names_or_are_counted():
    contents = turtle(
        ':mug rdfs:label "Becher"@de, "mug"@en-GB; rdfs:comment "Für Tee."@de, "For tea.";'
        ' :colour "blue";'
        ' :litres 0.3, 1; :clean true; :note "two\\nlines", "?" .'
    )
    assert list(contents.statements) == [Statement(EX + "mug", EX + "colour", "blue")]
    assert contents.labels == {EX + "mug": Label("mug", ("Becher",), "For tea.")}
    assert contents.left_out == {
        "numeric literals": 2,
        "other typed literals": 1,
        "texts that cannot be names": 2,
    }


def test_relative_iris_stay_as_written():
    assert turtle("<mug> <in> <kitchen> .").statements.triples() == [("mug", "in", "kitchen")]
    body = '<rdf:Description xmlns:h="h#" rdf:about="h#mug"><h:in rdf:resource="h#box"/>'
    contents = read_bytes(xml(body + "</rdf:Description>").encode(), "f.owl")
    assert contents.statements.triples() == [("h#mug", "h#in", "h#box")]


def test_blank_nodes_are_stable_within_a_file_and_never_shared_between_two():
    body = "_:b :in :kitchen . _:b :holds [] ."
    first, second = turtle(body).statements
    assert first.head == second.head != second.tail
    assert list(turtle(body).statements) == [first, second]
    assert turtle(body, "other.ttl").statements[0].head != first.head
    assert turtle("_:b :in :garage .").statements[0].head != first.head


def test_json_ld_that_is_read_in_parts_keeps_its_context_and_its_blank_nodes():
    nodes = [{"@id": f"n{n}", "in": {"@id": "_:box"}, "@index": "x" * 999} for n in range(1200)]
    document = {"@graph": nodes, "@id": "home", "is": "tidy", "@context": {"@vocab": EX}}
    about, *facts = read_bytes(json.dumps(document).encode(), "f.jsonld").statements.triples()
    assert about == ("home", EX + "is", "tidy")
    assert facts == [(f"n{n}", EX + "in", facts[0][2]) for n in range(1200)]


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("filename", "text", "message"),
    [
        ("f.ttl", PREFIXES + ":a :b :c .\n:a :b .", r"f\.ttl, line 3: "),
        ("f.nt", "<a> <b> <c> .", r"f\.nt, line 1: "),
        ("f.rdf", xml("<Mug>")[:-10], r"f\.rdf, line 5: not valid XML"),
        ("f.rdf", xml("", '<!ENTITY x SYSTEM "other.txt">'), "line 2: .* nothing is fetched"),
        ("f.rdf", xml("<Mug><name>&e12;</name></Mug>", LAUGHS), "amplification"),
        ("f.rdf", xml("", LAUGHS), r"f\.rdf: "),
        ("f.rdf", xml("<A><p>" * 10**4 + "</p></A>" * 10**4), "line 4: elements are nested"),
        ("f.ttl", f"@prefix : <{EX}{'x' * 10**6}> . :a :b" + " [ :b" * 10**4, "expands or nests"),
        ("f.jsonld", '{"@context": "context.jsonld", "a": "b"}', "nothing is fetched"),
        ("f.jsonld", '{"@id": "mug", "in": "box"}', "no @context"),
        ("f.owl", f"Prefix(:=<{EX}>)\nOntology()", "OWL functional syntax.* save it as Turtle"),
        ("f.owl", f"Prefix: : <{EX}>\nOntology: <{EX}>", "OWL Manchester syntax"),
        ("f.owl", '<?xml version="1.0"?>\n<!-- home -->\n<Ontology/>', "OWL/XML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_or_exploding_file_is_refused(filename, text, message):
    with pytest.raises(InputError, match=message):
        read_bytes(text.encode(), filename)


def test_the_w3c_samples_read_and_turtle_agrees_with_its_n_triples(shared_data):
    def shape(path):
        contents = read_file(path)
        facts = [["_" if n.startswith("_:") else n for n in s.triple] for s in contents.statements]
        return sorted(facts), contents.left_out

    shapes = {path: shape(path) for path in (shared_data / "rdf-samples").glob("*/*")}
    pairs = [(shapes[p], shapes[p.with_suffix(".nt")]) for p in shapes if p.suffix == ".ttl"]
    assert pairs
    assert all(from_turtle == expected for from_turtle, expected in pairs)


def test_the_robot_ontology_and_its_kitchen_map_read(shared_data):
    assert read_file(shared_data / "robot-ontology/knowrob.owl").labels
    kitchen = read_file(shared_data / "robot-ontology/iai_room_v1.owl")
    assert any(fact.tail.endswith("#Dishwasher") for fact in kitchen.statements)
    assert kitchen.left_out["numeric literals"] > 0

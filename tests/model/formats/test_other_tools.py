"""Files as other graph tools write them."""

import json

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label
from kgbrain_model.formats import read_bytes


def read(text, filename):
    contents = read_bytes(text.encode(), filename)
    return contents.statements.triples(), contents.labels


def test_neo4j_nodes_give_labels_and_classes():
    nodes = "thingId:ID(Thing),name,litres:float,:LABEL\nm1,Blue mug,0.3,Mug;Gift\n"
    classes = [("m1", "instance_of", "Mug"), ("m1", "instance_of", "Gift")]
    assert read(nodes, "nodes.csv") == (classes, {"m1": Label("Blue mug")})


def test_an_apoc_export_holds_nodes_and_edges():
    text = '"_id","_labels","name","_start","_end","_type"\n"0",":Mug","mug",,,\n,,,"0","1","IN"\n'
    facts = [("0", "instance_of", "Mug"), ("0", "IN", "1")]
    assert read(text, "all.csv") == (facts, {"0": Label("mug")})


def test_one_id_in_two_of_neo4js_id_spaces_is_not_taken_for_one_node():
    header = ":START_ID(Person),:END_ID(Room),:TYPE\n"
    assert read(header + "ann,hall,IN\n", "edges.csv")[0] == [("ann", "IN", "hall")]
    with pytest.raises(InputError, match="'1' stands in two ID spaces"):
        read(header + "1,1,IN\n", "edges.csv")


def test_kgtk_edges_give_facts_labels_and_descriptions():
    rows = [
        "id|node1|label|node2",
        "e1|Q1|P276|Q2",
        "e2|Q1|alias|'beaker'@en",
        "e3|Q1|label|'Becher'@de",
        r"e4|Q1|label|'Ann\'s mug'@en",
        'e5|Q1|description|"a cup"',
        'e6|Q1|colour|"blue"',
    ]
    facts, labels = read("\n".join(rows).replace("|", "\t"), "edges.tsv")
    assert facts == [("Q1", "P276", "Q2"), ("Q1", "colour", "blue")]
    assert labels == {"Q1": Label("Ann's mug", ("Becher", "beaker"), "a cup")}


def test_conceptnet_has_its_relation_first_and_its_words_in_its_ids():
    fact = "/c/en/tea_cup/n", "/r/AtLocation", "/c/en/shelf"
    row = '/a/[{1}/,{0}/,{2}/]\t{1}\t{0}\t{2}\t{{"weight": 2.0, "dataset": "d"}}\n'.format(*fact)
    facts, labels = read(row, "assertions.csv")
    assert facts == [fact]
    assert [labels[name].text for name in fact] == ["tea cup", "at location", "shelf"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("edges", ["links", "edges"])
@pytest.mark.parametrize("relation", ["relation", "label", "type", "key"])
def test_node_link_json(indent, edges, relation):
    graph = {
        "directed": True,
        "graph": {},
        "nodes": [{"id": "mug", "name": "Blue mug", "x": 3}, {"id": 7}],
        edges: [{"source": "mug", "target": 7, "key": 0, relation: "on"}],
    }
    expected = [("mug", "on", "7")], {"mug": Label("Blue mug")}
    assert read(json.dumps(graph, indent=indent), "graph.json") == expected


def test_an_edge_without_a_relation_is_refused():
    graph = {"nodes": [], "links": [{"source": "a", "target": "b", "key": 0}]}
    with pytest.raises(InputError, match="item 1 of links: the relation is missing"):
        read(json.dumps(graph), "graph.json")


def test_an_mcp_memory_file_and_its_graph():
    entity = {"name": "mug", "entityType": "tableware", "observations": ["chipped", "blue"]}
    relation = {"from": "mug", "to": "cupboard", "relationType": "stored_in"}
    lines = map(json.dumps, [{"type": "entity", **entity}, {"type": "relation", **relation}])
    facts = [("mug", "instance_of", "tableware"), ("mug", "stored_in", "cupboard")]
    expected = facts, {"mug": Label("", (), "chipped; blue")}
    assert read("\n".join(lines), "memory.jsonl") == expected
    assert read(json.dumps({"entities": [entity], "relations": [relation]}), "g.json") == expected


def test_one_file_of_an_openke_folder_is_not_read_as_facts():
    with pytest.raises(InputError, match="one part of an OpenKE folder"):
        read("0 1 0\n", "train2id.txt")

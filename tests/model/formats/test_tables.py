import gzip
import json
import time

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.formats import read_bytes, read_file

FACTS = [("mug", "made_of", "ceramic"), ("café", "found_in", "厨房")]
AWKWARD = ["NA", "nan", "null", "0", "007", "7", "10280", '"Beijing"', "a,b", "#1", "=1", "'s"]


def triples(text, filename="facts.csv"):
    return [statement.triple for statement in read_bytes(text.encode(), filename).statements]


@pytest.mark.parametrize("filename", ["facts.csv", "facts.tsv", "FACTS.TXT", "facts"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text",
    [
        "mug|made_of|ceramic\ncafé|found_in|厨房",
        "head|relation|tail\nmug|made_of|ceramic\ncafé|found_in|厨房\n",
        "Object|SUBJECT|Predicate\nceramic|mug|made_of\n厨房|café|found_in\n",
        "source|target|relation\nmug|ceramic|made_of\ncafé|厨房|found_in\n",
        "Source|Target|Relationship\nmug|ceramic|made_of\ncafé|厨房|found_in\n",
        pytest.param(
            "# a licence\n" * 60 + "tail|head|relation\nceramic|mug|made_of\n厨房|café|found_in",
            id="long preamble",
        ),
        "\ufeffhead|relation|tail\r\nmug|made_of|ceramic\r\ncafé|found_in|厨房\r\n",
        "mug|made_of|ceramic\rcafé|found_in|厨房\r",
        "\n\nmug|made_of|ceramic\n||\n  \ncafé|found_in|厨房\n\n",
        "Our kitchen||\n\nhead|relation|tail\nmug|made_of|ceramic\ncafé|found_in|厨房\n",
        "My home| on May 3| 2030\nhead|relation|tail\nmug|made_of|ceramic\ncafé|found_in|厨房",
        " head | relation | tail \n mug | made_of |\xa0ceramic \ncafé |found_in| 厨房\n",
        '"mug"|"made_of"|"ceramic"\n"café"|"found_in"|"厨房"\n',
        '"mug" | "made_of" | "ceramic" \n "café" | "found_in" | "厨房"\n',
        '|head|note|relation|tail\n1|mug|"two\nlines"|made_of|ceramic\n2|café||found_in|厨房\n',
        "mug|made_of|ceramic|blue\ncafé|found_in|厨房|\n",
        "mug|made_of|ceramic|\ncafe\u0301|found_in|厨房|\n",
        "# kitchen facts\nmug|made_of|ceramic\n#more\ncafé|found_in|厨房\n",
        "# head|relation|tail\nmug|made_of|ceramic\ncafé|found_in|厨房\n",
        "head|relation|tail\nmug|made_of|ceramic\nhead|relation|tail\ncafé|found_in|厨房\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, delimiter, filename):
    assert triples(text.replace("|", delimiter), filename) == FACTS


def test_awkward_names_are_just_names():
    facts = [(name, "next_to_inverse", name) for name in AWKWARD]
    assert triples("".join("\t".join(fact) + "\n" for fact in facts), "facts.tsv") == facts
    quoted = [",".join('"{}"'.format(n.replace('"', '""')) for n in fact) for fact in facts]
    assert triples("\n".join(quoted)) == facts


def test_quotes_in_a_tsv_file_are_undone_only_where_a_program_added_them():
    assert triples('pan\tsize\t"12"" wide"\n"a,b"\tis\tc\n', "f.tsv") == [
        ("pan", "size", '12" wide'),
        ("a,b", "is", "c"),
    ]
    assert triples('"Weird\tis\ta\nb\tis\t12"\n', "f.tsv") == [
        ('"Weird', "is", "a"),
        ("b", "is", '12"'),
    ]


def test_a_fact_about_column_names_is_no_header():
    facts = [("a", "r", "b"), ("id", "kind_of", "name"), ("head", "opposite_of", "tail")]
    assert triples("a,r,b\nid,kind_of,name\nhead,opposite_of,tail\n") == facts
    assert triples("a,relation,b\nc,relation,d")[0] == ("a", "relation", "b")


def test_every_use_of_a_name_shares_one_string():
    first, second = read_bytes(b"the mug\tis\tblue\nblue\tis\t the mug\n", "f.tsv").statements
    assert first.head is second.tail


def test_known_columns_qualify_a_fact_and_the_rest_is_counted():
    contents = read_bytes(
        b"Facts\nhead;relation;tail;Confidence;denied;source;expires at;note;updated_at;id\n"
        b"a;r;b;0,9;;camera;2030-01-01T00:00Z;blurred;last week;17\n"
        b"a;r;c;25%;TRUE;;;;\n",
        "f.csv",
    )
    assert contents.statements == [
        Statement("a", "r", "b", 0.9, source="camera", expires_at=1_893_456_000),
        Statement("a", "r", "c", 0.25, denied=True),
    ]
    assert contents.left_out == {"title rows": 1, "cells in extra columns": 2}


@pytest.mark.parametrize(
    ("filename", "data"),
    [
        ("labels.tsv", b"m1\tMug, large\nm1\tcup\n"),
        ("labels.csv", b'm1,"Mug, large"\nm1,cup\n'),
        ("names.csv", b"Name;ID;aliases\nMug, large;m1;cup\n"),
        ("names.jsonl", b'{"id": "m1", "label": "Mug, large", "aliases": ["cup"]}\n'),
    ],
)
def test_labels_come_with_their_aliases(filename, data):
    contents = read_bytes(data, filename)
    assert (contents.statements, contents.labels) == ([], {"m1": Label("Mug, large", ("cup",))})


def test_json_lines_keep_numbers_as_written():
    text = '\ufeff{"Subject": 10280, "predicate": "is", "object": 1.10, "x": {}}\r\n\n["a","b","c"]'
    assert triples(text, "f.jsonl") == [("10280", "is", "1.10"), ("a", "b", "c")]


def test_one_json_list_reads_as_its_items_do():
    rows = [dict(zip(("head", "relation", "tail"), FACTS[0], strict=True)), FACTS[1]]
    assert triples(json.dumps(rows, indent=2), "f.json") == FACTS
    assert triples("[]", "f.json") == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'[["a","r","b"], {"head": "a"}]', "item 2: the relation is missing"),
        (b'[\n["a","r","b"]\n["a","r","c"]]', "not valid JSON at line 3, column 1"),
        pytest.param(b"[" * 200_000, "the JSON is nested too deeply", id="nesting"),
    ],
)
def test_a_bad_json_list_is_refused_with_place_and_cause(data, message):
    with pytest.raises(InputError, match=f"^f.json: {message}"):
        read_bytes(data, "f.json")


def test_a_lifetime_counts_from_the_reading():
    before = time.time()
    line = b'{"head": "a", "relation": "r", "tail": "b", "ttl_seconds": 60}'
    [sighting] = read_bytes(line, "f.jsonl").statements
    assert before + 60 <= sighting.expires_at <= time.time() + 60


@pytest.mark.parametrize(
    ("filename", "data", "message"),
    [
        ("f.tsv", b"a\tr\tb\n\na\tr\n", "line 3: the tail is missing"),
        ("f.tsv", b"a\tr\na\tr\tb\n", "line 1: the tail is missing"),
        ("f.csv", b"head,relation,tail\na,,b\n", "line 2: the relation is missing"),
        ("f.csv", b"a,r,b\na,r,?\n", r"line 2: '\?' stands for"),
        ("f.csv", b"a,r,b\ncaf\xe9,r,b\n", "line 2: byte 0xe9 is not UTF-8"),
        ("f.csv", "a,r,b".encode("utf-16"), "line 1: byte 0xff is not UTF-8"),
        ("f.csv", b"a,r,b\nParis, Texas,r,b\n", "line 2: 4 cells where 3 are expected"),
        ("f.csv", b'head,relation,tail,x\na,r,b,"open\nc,r,d,\n', "line 2: a quoted cell"),
        ("f.csv", b'a,r,b\n"two\nlines",r,b\n', "line 2: .* control character"),
        ("f.tsv", b'a\tr\tb\n"a\tb"\tr\tb\n', "line 2: .* control character"),
        ("f.txt", b"mug found_in kitchen\n", "line 1: only one cell"),
        ("f.csv", b"head,relation,value\na,r,b\n", "line 1: the header has no tail column"),
        ("f.csv", b"Source,Target,Type\na,b,r\n", "line 1: the header has no relation column"),
        ("f.csv", b"e1,e2,relation_id\na,b,r\n", "line 1: this row looks like a header"),
        ("f.tsv", b"h\tt\tr\nmug\tsink\tin\n", "line 1: this row looks like a header"),
        ("labels.csv", b"entity,label\nm1,Mug\n", "line 1: the header has no id column"),
        ("f.csv", b"My home,,\na,r,b\n", "line 1: .* a title needs a header below it"),
        ("f.csv", b"a,r\nb,r\n", "line 1: the tail is missing"),
        ("f.csv", b"a,r,b\na\tb,r,c\n", "line 2: .* control character"),
        ("f.tsv", b"a\tr\tb\t1\na\tr\tc\t-1\n", "line 2: the fourth column seems to mark false"),
        ("f.tsv", b"a\tr\tb\t1.0\n" * 60 + b"a\tr\tc\t0.0\n", "line 61: the fourth column"),
        ("f.csv", b"entity1,entity2,rel\na,b,r\n", "line 1: this row looks like a header"),
        ("f.csv", b"head,relation,tail,label\na,r,b,1\na,r,c,0\n", "line 3: .* a false fact"),
        ("f.csv", b"head,subject,relation,tail\n", "line 1: the head is given twice"),
        ("f.csv", b"a,r,b\nhead,relation,tail\n", "line 1: this row stands above the header"),
        ("f.csv", b"0,a,r,b\n1,a,r,c\n", "line 1: the first column looks like row numbers"),
        ("f.csv", b"head,relation,tail,confidence\na,r,b,85\n", "line 2: confidence is '85'"),
        ("f.csv", b"head,relation,tail,confidence\na,r,b,nan\n", "line 2: confidence is 'nan'"),
        ("f.csv", b"head,relation,tail,denied\na,r,b,maybe\n", "line 2: denied is 'maybe'"),
        ("f.csv", b"head,relation,tail,expires_at\na,r,b,2030-01-02\n", "line 2: .* its zone"),
        ("labels.tsv", b"a\tA\nb\t\n", "line 2: the label is missing"),
        ("f.jsonl", b'["a","r","b"]\n{"head": "a",\n', "line 2: not valid JSON"),
        ("f.jsonl", b'{"head": "a", "relation": "r", "tail": null}', "line 1: the tail is missing"),
        ("f.jsonl", b'{"head": "a", "relation": "r", "tail": ["b"]}', "line 1: the tail must be"),
        ("f.jsonl", b'["a","r","\\ud800"]', "line 1: .* surrogate"),
        ("f.jsonl", b'"a"', "line 1: each line, .* must be an object"),
    ],
)
def test_a_bad_row_is_refused_with_file_line_and_cause(filename, data, message):
    with pytest.raises(InputError, match=f"^{filename}, {message}"):
        read_bytes(data, filename)


def test_gzip_is_unpacked_and_damage_is_named():
    packed = gzip.compress(b"a,r,b\n")
    assert read_bytes(packed, "f.csv.gz").statements == [Statement("a", "r", "b")]
    with pytest.raises(InputError, match="gzip data is damaged"):
        read_bytes(packed[:-6], "f.csv.gz")


def test_gzip_stops_at_the_callers_limit_and_at_an_absurd_ratio():
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_bytes(gzip.compress(b"a,r,b\n" * 200), "f.csv.gz", max_bytes=1000)
    with pytest.raises(InputError, match="limit of"):
        read_bytes(gzip.compress(b"\n" * 2**20) * 100, "f.csv.gz")


def test_a_missing_file_and_an_unknown_format_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_file(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"book\.xlsx: unknown format.* \.csv"):
        read_bytes(b"PK", "book.xlsx")

import gzip
import json

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement, lifetime
from kgbrain_model.formats import Columns, read_bytes, read_file, table

FACTS = [("mug", "made_of", "ceramic"), ("café", "found_in", "厨房")]
AWKWARD = ["NA", "nan", "null", "0", "007", "7", "10280", '"Beijing"', "a,b", "#1", "=1", "'s"]


def triples(text, filename="facts.csv", columns=None):
    return [
        statement.triple
        for statement in read_bytes(text.encode(), filename, Columns.parse(columns)).statements
    ]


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
        ":START_ID|:END_ID|:TYPE\nmug|ceramic|made_of\ncafé|厨房|found_in\n",
        "start_id|end_id|type|label\nmug|ceramic|made_of|a\ncafé|厨房|found_in|b\n",
        "id|node1|label|node2|node1 label\n1|mug|made_of|ceramic|a\n2|café|found_in|厨房|b\n",
        "_id|id|head|relation|tail\n1|1|mug|made_of|ceramic\n2|2|café|found_in|厨房\n",
        "entity1|entity2|rel\nmug|ceramic|made_of\ncafé|厨房|found_in\n",
        "head|relation|tail|from|to|type\nmug|made_of|ceramic|a|b|c\ncafé|found_in|厨房|||\n",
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


@pytest.mark.parametrize(
    "text",
    [
        "sujet,prédicat,objet\nmug,in,sink",
        "objeto;sujeto;relacion\nsink;mug;in",
        "субъект,предикат,объект\nmug,in,sink",
        "头实体\t尾实体\t关系\nmug\tsink\tin",
        "head,relation,tail,sujet,objet\nmug,in,sink,tasse,évier",
    ],
)
def test_a_header_in_another_language_names_the_columns(text):
    (fact,) = read_bytes(text.encode(), "f.csv").statements
    assert fact[:3] == ("mug", "in", "sink")


def test_a_header_in_words_of_no_list_is_given_away_by_the_other_rows():
    facts = "".join(f"muki{number},on,hylly{number % 3}\n" for number in range(20)).encode()
    table = b"aihe,suhde,kohde\n" + facts
    with pytest.raises(InputError, match=r"line 1.*may be a header"):
        read_bytes(table, "f.csv")
    for columns, count in ("head=aihe,relation=suhde,tail=kohde", 20), ("head,relation,tail", 21):
        assert len(read_bytes(table, "f.csv", Columns.parse(columns)).statements) == count
    for other in (b"aihe,on,kohde\n" + facts, b"aihe,suhde,kohde\nada,likes,tea\n" + facts):
        assert next(iter(read_bytes(other, "f.csv").statements)).head == "aihe"


def test_a_first_fact_with_words_that_could_be_titles_stays():
    assert len(read_bytes(b"chose,est_un,objet\nmug,in,sink", "f.csv").statements) == 2


def test_a_fact_about_column_names_is_no_header():
    facts = [("a", "r", "b"), ("id", "kind_of", "name"), ("head", "opposite_of", "tail")]
    assert triples("a,r,b\nid,kind_of,name\nhead,opposite_of,tail\n") == facts
    assert triples("a,relation,b\nc,relation,d")[0] == ("a", "relation", "b")


@pytest.mark.parametrize("word", ["node", "entity", "e", "thing", "Item"])
@pytest.mark.parametrize("count", [1, 3])
def test_numbered_names_are_no_titles(word, count):
    facts = [(f"{word}{2 * n + 1}", f"rel{n}", f"{word}{2 * n + 2}") for n in range(count)]
    assert triples("\n".join(map(",".join, facts))) == facts


def test_known_columns_qualify_a_fact_and_the_rest_is_counted():
    contents = read_bytes(
        b"Facts\nhead;relation;tail;Confidence;denied;source;expires at;note;updated_at;id\n"
        b"a;r;b;0,9;;camera;2030-01-01T00:00Z;blurred;1970-01-02;17\n"
        b"a;r;c;25%;TRUE;;;;\n",
        "f.csv",
    )
    assert list(contents.statements) == [
        Statement("a", "r", "b", 0.9, source="camera", expires_at=1_893_456_000, updated_at=86400),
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
    assert (list(contents.statements), contents.labels) == (
        [],
        {"m1": Label("Mug, large", ("cup",))},
    )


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
        (b'[["a","r","b"], {"head": "a"}]', "line 1: item 2: the relation is missing"),
        (b'[\n["a","r","b"]\n["a","r","c"]]', "line 3: not valid JSON: expecting ','"),
        pytest.param(b"[" * 200_000, "line 1: the JSON is nested too deeply", id="nesting"),
    ],
)
def test_a_bad_json_list_is_refused_with_place_and_cause(data, message):
    with pytest.raises(InputError, match=f"^f.json, {message}"):
        read_bytes(data, "f.json")


def test_a_lifetime_counts_from_the_observation():
    line = b'{"head": "a", "relation": "r", "tail": "b", "ttl_seconds": 60, "observed_at": 1000}'
    (sighting,) = read_bytes(line, "f.jsonl").statements
    assert (sighting.updated_at, sighting.expires_at) == (1000, 1060)


def test_a_lifetime_stays_a_duration():
    line = b'{"head": "a", "relation": "r", "tail": "b", "ttl_seconds": 60}'
    [sighting] = read_bytes(line, "f.jsonl").statements
    assert sighting.expires_at == lifetime(60)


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
        ("f.txt", b"mug found_in living room\n", "line 1: 4 cells where 3 are expected"),
        ("f.txt", b"tea cup,top shelf\n", "line 1: the tail is missing"),
        ("f.tsv", b"a\tr\tb\nmug\n", "line 2: only one cell"),
        ("f.csv", b"Thing,Property,Value\na,r,b\n", "line 1: .* like a header.*--columns"),
        ("f.csv", b"Ding,Beziehung,Ort\na,r,b\n", "line 1: .* like a header.*--columns"),
        ("f.csv", "chose,propriété,valeur\na,r,b\n".encode(), "line 1: .* like a header"),
        ("f.csv", b"ding,beziehung,ort\na,r,b\n", "line 1: .* like a header.*--columns"),
        ("f.csv", b"0,1,2\na,r,b\n", "line 1: .* like a header.*--columns"),
        ("f.csv", b"col1,col2,col3\na,r,b\n", "line 1: .* like a header.*--columns"),
        ("f.tsv", b"id\tterm1\tlabel\tterm2\ne1\ta\tr\tb\n", "line 1: .*--columns"),
        ("f.csv", b"head,relation,tail,updated_at\na,r,b,1/2/24\n", "line 2: .*--columns"),
        ("f.csv", b"head,relation,value\na,r,b\n", "line 1: the header has no tail column"),
        ("f.csv", b"Source,Target,Type\na,b,r\n", "line 1: the header has no relation column"),
        ("f.csv", b"e1,e2,relation_id\na,b,r\n", "line 1: this row looks like a header"),
        ("f.tsv", b"h\tt\tr\nmug\tsink\tin\n", "line 1: this row looks like a header"),
        ("labels.csv", b"entity,label\nm1,Mug\n", "line 1: the header has no id column"),
        ("f.csv", b"My home,,\na,r,b\n", "line 1: .* a title needs a header below it"),
        ("f.csv", b"a,r\nb,r\n", "line 1: the tail is missing"),
        ("f.csv", b"a,r,b\na\tb,r,c\n", "line 2: .* control character"),
        ("f.tsv", b"a\tr\tb\t1\na\tr\tc\t-1\n", "line 1: 4 cells .* --columns"),
        ("f.tsv", b"a\tr\tb\n" * 3000 + b"a\tr\tc\t0\n", "line 3001: 4 cells .* --columns"),
        ("f.csv", b"head,relation,tail,label\na,r,b,1\na,r,c,0\n", "line 3: .* a false fact"),
        ("f.csv", b"head,subject,relation,tail\n", "line 1: the head is given twice"),
        ("f.csv", b"a,r,b\nhead,relation,tail\n", "line 1: this row stands above the header"),
        ("f.csv", b"0,a,r,b\n1,a,r,c\n", "line 1: 4 cells .* --columns"),
        ("f.csv", b"head,relation,tail,confidence\na,r,b,85\n", "line 2: confidence is '85'"),
        ("f.csv", b"head,relation,tail,confidence\na,r,b,nan\n", "line 2: confidence is 'nan'"),
        ("f.csv", b"head,relation,tail,denied\na,r,b,maybe\n", "line 2: denied is 'maybe'"),
        ("f.csv", b"head,relation,tail,observed_at\na,r,b,2999-01-02T00:00Z\n", "line 2: .* past"),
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


PLACES = [(f"thing{n}", ("stored_in", "found_in")[n % 2], f"place{n}") for n in range(12)]
HEAD_TAIL_RELATION = "".join(f"{head},{tail},{relation}\n" for head, relation, tail in PLACES)


def test_a_relation_in_the_third_column_is_refused_until_the_columns_are_named():
    with pytest.raises(InputError, match=r"third may be the relation.*--columns"):
        triples(HEAD_TAIL_RELATION)
    assert triples(HEAD_TAIL_RELATION, columns="head,tail,relation") == PLACES
    assert triples(HEAD_TAIL_RELATION, columns="head,relation,tail")[0][2] == "stored_in"


def test_many_relations_among_few_entities_are_read_as_they_stand():
    facts = [("uk", f"r{n}", "usa") if n % 2 else ("usa", f"r{n}", "uk") for n in range(20)]
    assert triples("\n".join(map(",".join, facts))) == facts


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,mug,ceramic,made_of,x\n2,café,厨房,found_in,y", "-, Head, tail, predicate"),
        ("Source,Target,Type\nmug,ceramic,made_of\ncafé,厨房,found_in", "head,tail,relation"),
        ("tail,relation,head\nmug,made_of,ceramic\ncafé,found_in,厨房", "head,relation,tail"),
        ("wo,wie,was\nceramic,made_of,mug\n厨房,found_in,café", "head=was,relation=wie,tail=wo"),
    ],
)
def test_named_columns_settle_a_table_and_its_header_is_no_fact(text, columns):
    assert triples(text, columns=columns) == FACTS


def test_named_columns_apply_to_json_too():
    assert triples('["a", "b", "r"]', "f.jsonl", "head,tail,relation") == [("a", "r", "b")]
    keyed = '{"x": "a", "y": "b", "z": "r"}'
    assert triples(keyed, "f.jsonl", "head=x,tail=y,relation=z") == [("a", "r", "b")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("head,tale,relation", "'tale' is none of head, relation"),
        ("head,-,tail", "must name head, relation and tail"),
        ("head,head,relation,tail", "the head is given twice"),
        ("head=a,relation,tail", "every column its title"),
        ("head=x,relation=y,tail=z", "no row has all the titles"),
    ],
)
def test_columns_that_make_no_sense_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        triples("a,r,b", columns=columns)


def test_spaces_separate_where_nothing_else_does():
    text = '# my home\nmug  made_of ceramic \n"tea cup" in a,b\ncafé found_in 厨房\n'
    assert triples(text, "f.txt") == [FACTS[0], ("tea cup", "in", "a,b"), FACTS[1]]


def test_dated_rows_go_from_old_to_new_and_the_newest_word_counts():
    contents = read_bytes(
        b"head,relation,tail,updated_at,confidence\n"
        b"ann,drinks,coffee,2026-05-01T00:00:00Z,0.9\n"
        b"ann,drinks,coffee,2019-01-01 12:00:00,0.1\n"
        b"ann,drinks,tea,2020-01-01,0.8\n",
        "f.csv",
    )
    assert [(s.tail, s.confidence) for s in contents.statements] == [("tea", 0.8), ("coffee", 0.9)]


def test_repeats_are_counted_but_each_sighting_stays():
    rows = "a,r,b,,\na,r,b,0.6,\na,r,c,,\na,r,b,0.7,\na,r,b,,5\na,r,b,,9\n"
    contents = read_bytes(f"head,relation,tail,confidence,expires_at\n{rows}".encode(), "f.csv")
    kept = [(s.tail, s.confidence, s.expires_at) for s in contents.statements]
    assert kept == [("c", 1, None), ("b", 0.7, None), ("b", 1, 5), ("b", 1, 9)]
    assert contents.repeats == 2


def test_names_are_trimmed_and_near_twins_pointed_out():
    rows = [["pan", "on", "1-2"], ["pan ", "on", "12"], ["Pan", "on", "sink"]]
    contents = read_bytes(json.dumps(rows).encode(), "f.json")
    assert [s.head for s in contents.statements] == ["pan", "pan", "Pan"]
    assert contents.near_twins == [["pan", "Pan"]]


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_long_table_reads_as_its_rows_would_one_by_one(quote):
    header = "head,relation,tail,confidence,note"
    facts = [Statement(f"h{n}", f"r{n % 3}", f"t{n % 7}", n % 5 / 4) for n in range(4000)]
    rows = [f"{quote} {s.head}{quote},{s.relation},{s.tail},{s.confidence},x" for s in facts]
    rows[1000:1000], rows[2000:2000], rows[3000:3000] = [header], ["# a,b,c,1,d"], [""]
    contents = read_bytes("\r\n".join([header, *rows]).encode(), "f.csv")
    assert list(contents.statements) == facts
    counts = {"repeated headers": 1, "comment lines": 1, "cells in extra columns": 4000}
    assert contents.left_out == counts
    with pytest.raises(InputError, match="line 3502: confidence"):
        read_bytes("\n".join([header, *rows[:3500], "a,r,b,9,x"]).encode(), "f.csv")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_large_table_reads_as_a_small_one_does(monkeypatch, line_end):
    monkeypatch.setattr(table, "LARGE_TABLE", 0)
    facts = [(f"café {n}", f"r{n % 3}", f"t{n % 7}") for n in range(40_000)]
    rows = ["tail,head,relation", *(f"{t}, {h},{r}".replace("é", "e\u0301") for h, r, t in facts)]
    rows[10_000:10_000], rows[20_000:20_000], rows[30_000:30_000] = rows[:1], ["# a,b,c"], [""]
    assert triples(line_end.join(rows)) == facts
    for bad, cause in (
        ("a,?,r", "'\\?' stands"),
        (f"a,b{line_end}c,d,e,f", "the relation is miss"),
    ):
        with pytest.raises(InputError, match=f"line 39001: {cause}"):
            triples(line_end.join([*rows[:39_000], bad]))


def test_gzip_is_unpacked_and_damage_is_named():
    packed = gzip.compress(b"a,r,b\n")
    assert list(read_bytes(packed, "f.csv.gz").statements) == [Statement("a", "r", "b")]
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

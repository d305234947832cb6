"""A file costs memory in proportion to its facts, whatever else it holds."""

import gzip
import json
import tracemalloc

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.formats import Columns, read_bytes, read_upload

SIZE = 16_000_000
FACT = b'{"head": "a", "relation": "r", "tail": "b", "x": ['


@pytest.mark.parametrize(
    ("filename", "start", "filling", "message"),
    [
        ("f.json", b"[", b"[],", "item 1: each line"),
        ("f.json", b"[" + FACT, b"[],", "longer than the limit"),
        ("f.jsonl", FACT, b"{},", "longer than the limit"),
        ("f.jsonl", b'["a", "r", "', b"b", "longer than the limit"),
        ("f.tsv", b"a\tr\tb", b"\t", "longer than the limit"),
        ("f.csv", b"a,r,b\na,", b'"\n ",', "longer than the limit"),
    ],
)
def test_one_huge_row_is_refused_before_it_is_parsed(filename, start, filling, message):
    data = start + filling * (SIZE // len(filling))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"line [12]: .*{message}"):
            read_bytes(data, filename)
        assert tracemalloc.get_traced_memory()[1] < 5 * SIZE
    finally:
        tracemalloc.stop()


def test_a_graph_on_one_line_may_be_longer_than_a_row():
    links = [{"source": n, "target": 0, "type": "on", "note": "é" * 999} for n in range(3000)]
    text = json.dumps({"nodes": [], "links": links}, ensure_ascii=False)
    facts = read_bytes(text.encode(), "f.json").statements.triples()
    assert facts == [(str(n), "on", "0") for n in range(3000)]


def test_repeats_are_dropped_on_the_way():
    contents = read_bytes(b"a\tr\tb\n" * 600_000 + b"a\tr\tc\n", "f.tsv")
    assert (contents.statements.triples(), contents.repeats) == (
        [tuple("arb"), tuple("arc")],
        599_999,
    )


def test_an_upload_that_another_process_reads_gives_the_same_facts_and_errors():
    columns = Columns.parse("head,tail,relation,confidence")
    contents = read_upload(gzip.compress(b"a,b,r,0.7\n"), "f.csv.gz", columns)
    assert [statement[:4] for statement in contents.statements] == [("a", "r", "b", 0.7)]
    with pytest.raises(InputError, match=r"^f\.csv\.gz, line 1: confidence is '7'"):
        read_upload(gzip.compress(b"a,b,r,7\n"), "f.csv.gz", columns)

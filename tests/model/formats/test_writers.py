import csv
import io
import re
import unicodedata

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Statement
from kgbrain_model.formats import read_bytes
from kgbrain_model.formats.writers import FORMATS, format_of, write_facts


def texts(awkward):
    letters = st.sampled_from(awkward) | st.characters(exclude_categories=["C", "Zl", "Zp"])
    return st.text(letters, min_size=1, max_size=8).map(lambda t: unicodedata.normalize("NFC", t))


ids = texts(" \"',;=+-@#|[\\\ufeff").filter(lambda text: text.strip() not in ("", "?"))
prose = texts(" \"',;=-|[\t\r\n\0")
times = st.none() | st.floats(0, 4e9)
statements = st.builds(
    Statement, ids, ids, ids, st.floats(0, 1), st.booleans(), times, st.none() | prose, times
)
labels = st.builds(
    lambda names, description: Label(names[0], tuple(names[1:]), description),
    st.lists(prose, min_size=1, unique=True),
    st.none() | prose,
)


def export(statements, labels, format, inferred=()):
    stream = io.BytesIO()
    write_facts(statements, labels, stream, format, inferred)
    return stream.getvalue()


@pytest.mark.parametrize("format", FORMATS)
@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(
    st.lists(statements, max_size=4, unique_by=lambda s: s.triple),
    st.dictionaries(ids, labels, max_size=3),
)
@example([Statement("head", "relation", "tail"), Statement("# 007", "NA", '"Beijing"')], {})
@example([], {"a": Label("a", ("a", "b", "b")), "b": Label("", ("",)), "c": Label("", (), "d")})
def test_an_export_reads_back_without_loss(format, statements, labels):
    contents = read_bytes(export(statements, labels, format), f"export.{format}")
    assert (list(contents.statements), contents.labels, contents.left_out) == (
        statements,
        labels,
        {},
    )


@pytest.mark.parametrize("format", FORMATS)
def test_inferred_rows_never_come_back_as_facts(format):
    data = export([], {}, format, inferred=[Statement("mug", "found_in", "kitchen", 0.9)])
    assert b"kitchen" in data
    contents = read_bytes(data, f"export.{format}")
    assert (len(contents.statements), contents.left_out) == (0, {"inferred facts": 1})


@pytest.mark.parametrize("format", FORMATS)
def test_a_long_export_keeps_its_order_its_details_and_spaces_round_an_id(format):
    facts = [
        Statement(f"={n}", "r", " pan" if n % 2 else "pan", source="=a", updated_at=9 - n // 3000)
        for n in range(21_000)
    ]
    assert list(read_bytes(export(facts, {}, format), f"export.{format}").statements) == facts


def test_an_export_of_version_1_still_reads():
    contents = read_bytes(
        b"head,relation,tail,confidence,denied,expires_at,source,updated_at,inferred,"
        b"id,label,aliases,kgbrain_format\r\n"
        b"' pan ,on,hob,0.5,,,,7.0,,,,,1\r\n"
        b',,,,,,,,,hob,Hob,"[""stove""]",1\r\n',
        "export.csv",
    )
    assert list(contents.statements) == [Statement(" pan ", "on", "hob", 0.5, updated_at=7)]
    assert contents.labels == {"hob": Label("Hob", ("stove",))}


@pytest.mark.parametrize("format", ["csv", "tsv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_expects(format, delimiter):
    names = ["=1+1", "+1", "-1", "@SUM(1)", " =1", "a;=1", "a,=1", 'a;"=1', "\uff1d1"]
    facts = [Statement(name, name, name, source=f"\t{name}\n{name}") for name in names]
    text = export(facts, {name: Label(name, (name + "!",)) for name in names}, format).decode()
    cells = [
        c for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for c in row
    ]
    assert [cell for cell in cells if re.match(r"\s*[=+\-@\uff1d]", cell)] == []


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_from_a_newer_release_is_refused(format):
    data = re.sub(rb"2(\W+)$", rb"3\1", export([Statement("a", "r", "b")], {}, format))
    with pytest.raises(InputError, match=r"is '3'.* needs a newer kgbrain"):
        read_bytes(data, f"export.{format}")


def test_the_format_follows_the_files_name():
    assert format_of("backup.2030.CSV.gz") == "csv"
    with pytest.raises(InputError, match=r"\.jsonl, \.csv or \.tsv"):
        format_of("backup.xlsx")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("statements", [[], [Statement("mug", "in", "sink")]])
def test_definitions_come_back_from_an_export(format, statements):
    rule = {"if": [["?x", 'a,"b\t', {"id": "?odd"}]], "then": ["?x", "=c", "1"], "deny": True}
    definitions = {"rule": {"-r ": rule}, "relation": {"in": {"says": "{head}; {tail}"}}}
    stream = io.BytesIO()
    write_facts(statements, {}, stream, format, definitions=definitions)
    contents = read_bytes(stream.getvalue(), f"a.{format}")
    assert contents.definitions == {
        (kind, id): one for kind, some in definitions.items() for id, one in some.items()
    }
    assert (list(contents.statements), contents.labels, contents.left_out) == (statements, {}, {})

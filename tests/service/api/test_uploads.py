"""Files, names and descriptions on their way into a running service."""

import gzip
import json

import pytest

from kgbrain import Client
from tests.service.processes import run_kgbrain
from tests.service.server import Server, entities, problem, succeeded


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="module")
def server(folder):
    """Tests share it, so each writes only about names of its own."""
    with Server("--data-dir", folder / "data", "--no-retrain", log=folder / "log") as server:
        yield server


def upload(server, filename, text):
    return server.http.post("/triples/import", params={"filename": filename}, content=text)


def tails(server, head):
    return [fact["tail"] for fact in server.get("/triples", head=head)["triples"]]


def test_a_wide_table_is_refused_until_its_columns_are_named(server, tmp_path):
    path = tmp_path / "wide.csv.gz"
    path.write_bytes(gzip.compress(b"1,kettle,hob,stands_on\n2,kettle,hob,stands_on\n"))
    refusal = upload(server, path.name, path.read_bytes())
    assert "?columns=" in problem(refusal, 422, "invalid_request")["detail"]
    with Client(server.url) as client:
        written = client.import_file(path, columns="-,head,tail,relation")
    assert (written.accepted, written.repeats) == (1, 1)
    assert entities(server.ask("kettle", "stands_on")) == ["hob"]


def test_the_newest_row_of_a_dated_file_leads(server):
    rows = "ann,drinks,coffee,2026-05-01T00:00:00Z\nann,drinks,tea,2020-01-01T00:00:00Z\n"
    succeeded(upload(server, "f.csv", "head,relation,tail,updated_at\n" + rows))
    assert entities(server.ask("ann", "drinks")) == ["coffee", "tea"]


def test_near_twins_are_pointed_out_in_the_file_and_in_the_store(server):
    server.tell(("tea_towel", "hangs_on", "rail"))
    written = succeeded(upload(server, "f.csv", "Tea Towel,HangsOn,peg\nwok,HangsOn,Peg\n"))
    twins = [["peg", "Peg"], ["tea_towel", "Tea Towel"], ["hangs_on", "HangsOn"]]
    assert written["near_twins"] == twins


def test_names_are_trimmed_in_writes_filters_and_questions(server):
    assert server.tell((" lid ", "fits\n", "\u00a0pot"))["created"] == ["lid", "fits", "pot"]
    server.tell(("Lid", "fits", "jar"))
    assert tails(server, "lid ") == entities(server.ask(" lid", "fits ")) == ["pot"]
    assert server.post("/labels", labels=[{"id": "pot ", "label": " stockpot"}])["created"] == []
    server.tell(("lid ", "fits", "pot "), mode="retract")
    assert tails(server, "lid") == []


def test_a_stored_id_with_spaces_stays_reachable_and_survives_a_backup(server, folder):
    row = {"head": "pan ", "relation": "on", "tail": "shelf", "kgbrain_format": 1}
    succeeded(upload(server, "export.jsonl", json.dumps(row)))
    server.tell(("pan", "on", "shelf"), ("pan", "on", "stove"))
    assert tails(server, "pan ") == entities(server.ask("pan ", "on")) == ["shelf"]

    run_kgbrain("backup", "--data-dir", folder / "data", "--out", folder / "all.zip", check=True)
    run_kgbrain("restore", folder / "all.zip", "--data-dir", folder / "copy", check=True)
    assert '"pan "' in run_kgbrain("export", "--data-dir", folder / "copy", check=True).stdout

    for _ in range(2):
        server.tell(("pan ", "on", "shelf"), mode="retract")
    assert tails(server, "pan") == ["shelf", "stove"]
    assert "pan " not in [fact["head"] for fact in server.get("/triples", tail="shelf")["triples"]]


def test_names_and_a_description_leave_each_other_in_place(server):
    with Client(server.url) as client:

        def found():
            match = client.entities("u1").matches[0]
            return match.label, match.description

        succeeded(upload(server, "descriptions.tsv", "u1\tholds ashes\n"))
        assert found() == ("u1", "holds ashes")
        client.label("u1", "urn")
        assert found() == ("urn", "holds ashes")
        succeeded(upload(server, "descriptions.tsv", "u1\tholds tea\n"))
        assert found() == ("urn", "holds tea")
        client.label("u1", "samovar", description="")
        assert found() == ("samovar", None)

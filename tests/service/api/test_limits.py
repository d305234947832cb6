"""Input past a limit, and more requests than can be served, under a cap on memory."""

import gzip
import json
import re
import resource
import select
import signal
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.service.processes import wait_until
from tests.service.server import Server, as_object, problem

MEGABYTE = 2**20
PLACES = 4
JSON = {"Content-Type": "application/json"}
QUESTION = {"head": "a", "relation": "r"}
TRIPLE = as_object("arb")

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with Linux's prlimit")


def cap_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    cap = int(re.search(r"VmData:\s*(\d+)", status)[1]) * 1024 + 250 * MEGABYTE
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    env = {"KGBRAIN_MAX_UPLOAD_MB": "1", "KGBRAIN_MAX_REQUESTS": str(PLACES)}
    with Server("--data-dir", folder, "--no-retrain", log=folder / "log", env=env) as server:
        server.tell("arb")
        cap_memory(server)
        yield server
        assert server.get("/stats")["facts"] == 1


def connection(server) -> HTTPConnection:
    return HTTPConnection(server.url.removeprefix("http://"), timeout=120)


@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        ("/complete", {**QUESTION, "k": 1001}, "1000"),
        ("/complete", {**QUESTION, "head": "a" * 1025}, "1024"),
        ("/complete", {**QUESTION, "candidates": ["a"] * 10_001}, "10000"),
        ("/complete/batch", {"queries": [QUESTION] * 1001}, "1000"),
        ("/triples", {"triples": [TRIPLE] * 10_001}, "10000"),
        ("/triples", {"triples": [TRIPLE | {"source": "s" * 1025}]}, "1024"),
        ("/labels", {"labels": [{"id": "a", "label": "a", "aliases": ["a"] * 101}]}, "100"),
    ],
)
def test_a_count_past_its_limit_is_refused_with_the_limit(capped, path, body, limit):
    assert limit in problem(capped.http.post(path, json=body), 422, "invalid_request")["detail"]


@pytest.mark.parametrize(
    "make_body",
    [
        lambda: "[" * 40_000 + "]" * 40_000,
        lambda: '{"triples":[' + "[]," * 1_300_000 + "[]]}",
        lambda: '{"triples":[' + "[[[[[[[[1]]]]]]]]," * 200_000 + "[]]}",
        lambda: json.dumps({str(key): 0 for key in range(300_000)}),
    ],
    ids=["deep", "wide", "deep and wide", "many keys"],
)
def test_a_body_built_to_swell_is_refused(capped, make_body):
    reply = capped.http.post("/triples", content=make_body(), headers=JSON)
    assert reply.status_code in (413, 422)


@pytest.mark.parametrize("path", ["/complete", "/triples/import?filename=a.tsv"])
def test_a_long_body_is_refused_whether_or_not_it_states_its_length(capped, path):
    stating = connection(capped)
    stating.request("POST", path, headers=JSON | {"Content-Length": str(10**10)})
    assert stating.getresponse().status == 413
    stating.close()
    endless = (b" " * MEGABYTE for _ in range(300))
    problem(capped.http.post(path, content=endless, headers=JSON), 413, "too_large")


def test_an_endless_header_is_cut_off(capped):
    caller = connection(capped)
    caller.send(b"GET /stats HTTP/1.1\r\nPadding: ")
    with pytest.raises(ConnectionError):
        caller.send(b"a" * MEGABYTE for _ in range(300))
    caller.close()
    assert capped.get("/healthz")


def test_a_file_that_unpacks_past_the_limit_is_refused(capped):
    content = gzip.compress(b"\n" * 10 * MEGABYTE) * 40
    reply = capped.http.post("/triples/import?filename=a.tsv.gz", content=content)
    problem(reply, 422, "invalid_request")


def test_a_burst_is_served_in_part_and_the_rest_is_refused(capped):
    callers = [connection(capped) for _ in range(10 * PLACES)]
    for caller in callers:
        caller.request("GET", "/healthz")
        caller.getresponse().read()
    capped.process.send_signal(signal.SIGSTOP)  # so that all arrive at once
    for caller in callers:
        caller.request("POST", "/complete", json.dumps(QUESTION), JSON)
    capped.process.send_signal(signal.SIGCONT)
    replies = [caller.getresponse() for caller in callers]
    assert {(one.status, one.getheader("retry-after")) for one in replies} == {
        (200, None),
        (503, "1"),
    }
    for caller in callers:
        caller.close()


def test_more_bodies_at_once_than_memory_holds_are_refused_before_they_end(serve):
    server = serve(env={"KGBRAIN_MAX_UPLOAD_MB": "1"})
    server.tell("arb")
    cap_memory(server)
    body = json.dumps(QUESTION).encode().ljust(4 * MEGABYTE)
    callers = [connection(server) for _ in range(100)]
    for caller in callers:
        caller.request("POST", "/complete", body[:-1], JSON | {"Content-Length": str(len(body))})

    def unanswered():
        answered, _, _ = select.select([caller.sock for caller in callers], [], [], 0)
        return [caller for caller in callers if caller.sock not in answered]

    wait_until(lambda: len(unanswered()) <= 4)  # as many as the 17 MiB for bodies hold
    for caller in callers:
        caller.send(body[-1:])
    assert {caller.getresponse().status for caller in callers} == {200, 503}
    for caller in callers:
        caller.close()
    assert server.ask("a", "r")


def test_slow_senders_keep_nobody_out(capped):
    stalled = [connection(capped) for _ in range(3 * PLACES)]
    for caller in stalled:
        caller.request("POST", "/complete", b"{", JSON | {"Content-Length": "10"})
    assert capped.http.post("/complete", json=QUESTION).status_code == 200
    for caller in stalled:
        caller.close()


def test_an_unknown_parameter_is_refused(capped):
    assert "sorce" in problem(capped.http.get("/triples?sorce=a"), 422, "invalid_request")["detail"]
    problem(capped.http.post("/complete?k=1", json=QUESTION), 422, "invalid_request")

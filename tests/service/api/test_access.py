"""Who is served."""

import pytest

from tests.service.processes import run_kgbrain
from tests.service.server import as_object, problem

WRITE = {"triples": [as_object(("intruder", "was_in", "house"))]}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://elsewhere.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "same-site"}, "foreign_origin"),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, "foreign_host"),
        ({"Host": "127.0.0.1.rebound.example:8000"}, "foreign_host"),
    ],
)
def test_a_page_on_another_origin_can_neither_read_nor_write(household, headers, code):
    for reply in (
        household.http.get("/triples", headers=headers),
        household.http.post("/triples", json=WRITE, headers=headers),
        household.http.post("/triples/import?filename=a.tsv", content="a\tb\tc", headers=headers),
        household.http.options("/triples", headers=headers),
    ):
        problem(reply, 403, code)
        assert "access-control-allow-origin" not in reply.headers
    assert household.get("/triples", head="intruder")["triples"] == []


def test_a_form_cannot_pass_for_json(household):
    reply = household.http.post("/triples", content="{}", headers={"Content-Type": "text/plain"})
    problem(reply, 415, "unsupported_media_type")


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "[::1]", "127.0.0.1"])
def test_the_consoles_own_requests_are_served(household, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert household.http.get("/stats", headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_run_only_their_own_scripts_and_cannot_be_framed(household, path):
    reply = household.http.get(path, headers={"Sec-Fetch-Site": "cross-site"})
    assert reply.headers["content-type"].startswith("text/html")
    assert "script-src 'self';" in reply.headers["content-security-policy"]
    assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
    problem(household.http.get("/console/%2e%2e%2fsettings.py"), 404, "not_found")


def test_keys_admit_and_a_read_key_cannot_write(serve):
    keys = {"KGBRAIN_API_KEY": "full-secret", "KGBRAIN_READ_API_KEY": "read-secret"}
    server = serve(env=keys | {"KGBRAIN_LOG_LEVEL": "debug"})
    http = server.http
    assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/")] == [200] * 3
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
        for path in ("/triples", "/metrics"):
            reply = http.get(path, headers=headers)
            problem(reply, 401, "unauthorized")
            assert reply.headers["www-authenticate"] == "Bearer"
    http.headers.update({"Authorization": "Bearer full-secret", "Host": "robot.example"})
    server.post("/triples", **WRITE)
    http.headers["Authorization"] = "Bearer read-secret"
    assert server.ask("intruder", "was_in")[0]["entity"] == "house"
    for path in ("/triples", "/labels", "/triples/import", "/retrain", "/models/x/activate"):
        problem(http.post(path, json=WRITE), 403, "read_only")
    assert any(event["message"] == "request" for event in server.events())
    assert "secret" not in server.output()


@pytest.mark.parametrize(
    "env", [{"KGBRAIN_HOST": "0.0.0.0", "KGBRAIN_API_KEY": ""}, {"KGBRAIN_READ_API_KEY": "read"}]
)
def test_the_service_does_not_start_unprotected(tmp_path, env):
    run = run_kgbrain("serve", "--data-dir", tmp_path / "data", env=env, timeout=120)
    assert run.returncode == 1
    assert "KGBRAIN_API_KEY" in run.stderr
    assert not (tmp_path / "data").exists()

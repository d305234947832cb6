"""The OpenAPI document, against the service that it describes."""

import json
import re
import subprocess
import sys

import pytest

from tests.service.pages import ROOT, run_block, shell_blocks


def test_no_generated_request_gets_a_500_or_an_undocumented_reply(serve, household_model, tmp_path):
    server = serve("--model", household_model)
    (tmp_path / "schemathesis.toml").write_text(
        '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", "503"]\n'
    )
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--checks", checks, "--phases", "examples,coverage,fuzzing", "--max-examples", "6"),
            *("--generation-deterministic", "--suppress-health-check", "all"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "request failed" not in server.output()


def test_every_example_of_a_question_works(household):
    schemas = household.get("/openapi.json")["components"]["schemas"]
    for path, schema in (("/complete", "Query"), ("/complete/batch", "Batch"), ("/check", "Claim")):
        for example in schemas[schema]["examples"]:
            assert '"code"' not in household.http.post(path, json=example).text


def test_every_reply_on_the_rules_page_is_as_shown(serve, household_model, tmp_path):
    def holds(whole, part):
        if isinstance(part, dict):
            return all(holds(whole[key], value) for key, value in part.items())
        if isinstance(part, list):
            return len(whole) >= len(part) and all(map(holds, whole, part))
        return whole == (pytest.approx(part) if isinstance(part, float) else part)

    server, page = serve("--model", household_model), (ROOT / "docs/rules.md").read_text()
    pairs = re.findall(r"(?ms)^```sh\n(.*?)^```\n\n```json\n(.*?)^```", page)
    assert len(pairs) == len(shell_blocks("rules.md"))
    for block, shown in pairs:
        printed = run_block(block.replace("curl ", "curl -w '\\n' "), server.url, tmp_path)
        assert holds(json.loads(printed.splitlines()[-1]), json.loads(shown)), printed


def test_every_request_on_the_api_page_works(serve, household_model, tmp_path):
    server = serve("--model", household_model)
    for block in shell_blocks("api.md"):
        assert '"code"' not in run_block(block, server.url, tmp_path)

"""The dialogue example, and the examples in docs/client.md and docs/files.md."""

import re
import subprocess
import sys
from datetime import datetime

from kgbrain.demo.days import recent_days
from kgbrain_model.formats import read_file
from tests.service.pages import ROOT, run_block, shell_blocks
from tests.service.processes import environment
from tests.service.server import succeeded


def blocks(page):
    """The language, file name and text of each fenced block."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=environment(variables), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_dialogue_and_the_time_page_run_on_the_demos_days(serve, household_model, tmp_path):
    service = serve("--model", household_model)
    days = {"params": {"filename": "days.jsonl"}, "content": recent_days(datetime.now())}
    succeeded(service.http.post("/triples/import", **days))
    turns = run(sys.executable, ROOT / "examples/dialogue.py", service.url).splitlines()
    question, guess, _, answer, _, habit, other, found, milk = (
        turn for turn in turns if turn.startswith("Robot")
    )
    assert "hairbrush" in question
    assert "toothbrush" in question
    assert re.match(r"Robot: Probably in the bathroom\. .*because", guess)
    assert answer == "Robot: It is in the bedroom."
    assert re.match(r"Robot: Try the .*\. I last saw the door key in the .* at \d+:10", habit)
    place = re.match(r"Robot: Then try the (.*?)\.", other)[1]
    assert (place in habit.split(".")[0], found.endswith(f"in the {place}.")) == (False, True)
    assert "the open milk is in the fridge" in milk

    for block in shell_blocks("time.md"):
        printed = run_block(block, service.url, tmp_path, {"KGBRAIN_URL": service.url})
        assert "spare_pen" in printed or "milk_1" in printed or '"revision"' in printed


def test_the_client_page_runs(serve, household_model):
    code = "\n".join(text for language, _, text in blocks("docs/client.md") if language == "python")
    service = serve("--model", household_model)
    assert "kitchen" in run(sys.executable, "-c", code, KGBRAIN_URL=service.url)


def test_the_files_page_runs(tmp_path):
    script = 'kgbrain() { "$PYTHON" -m kgbrain "$@"; }\n'
    for language, filename, text in blocks("docs/files.md"):
        if language == "sh":
            script += text
        elif filename:
            (tmp_path / filename).write_text(text)
    script += "kgbrain export --data-dir copy --out copy.jsonl"
    assert "fb15k-237" in run("sh", "-ec", script, cwd=tmp_path, PYTHON=sys.executable)

    exported, copied = read_file(tmp_path / "everything.csv"), read_file(tmp_path / "copy.jsonl")
    assert (set(copied.statements), copied.labels) == (set(exported.statements), exported.labels)
    facts = {statement.triple: statement for statement in copied.statements}
    assert facts["mug", "made_of", "ceramic"].confidence == 0.9
    assert facts["mug", "found_in", "garage"].denied
    assert facts["mug", "found_in", "office"].expires_at
    assert ("kettle", "stands_on", "hob") in facts
    assert copied.labels["kettle"][1:] == (("water boiler",), "boils water for tea")
    assert copied.labels["http://example.org/jug"].text == "milk jug"

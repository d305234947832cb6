"""The README's request, the commands of docs/training.md, and the links between pages."""

import json
import re

from kgbrain.demo import DEMO_DATA
from tests.service.pages import ROOT, run_block, shell_blocks


def test_the_readmes_request_gets_the_answer_that_it_promises(household, tmp_path):
    (request,) = shell_blocks("../README.md")
    (answer,) = json.loads(run_block(request, household.url, tmp_path))["answers"]
    assert (answer["entity"], answer["known"]) == ("kitchen", False)
    assert answer["evidence"][0]["facts"]


def test_the_training_pages_first_example_runs(tmp_path):
    (tmp_path / "facts.tsv").write_bytes(next(DEMO_DATA.glob("train.*")).read_bytes())
    printed = run_block(shell_blocks("training.md")[0], "", tmp_path, {"KGBRAIN_STEPS": "20"})
    assert "kitchen" in printed


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"

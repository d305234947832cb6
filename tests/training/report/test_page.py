from html.parser import HTMLParser
from itertools import pairwise

from kgbrain_model.facts import Label
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from kgbrain_training.report.page import REPORT
from tests.graphs import homes

NAME, LABEL = '</td><script>alert("é")</script>', "<img src=x> & is in"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_shows_the_run_and_keeps_names_as_text(tmp_path):
    facts = [(h, NAME if r == "found_in" else r, t) for h, r, t in homes()]
    data = TrainingData(facts, labels={"in_room": Label(LABEL, ())})
    manifest = train(data, tmp_path / "model", TrainOptions(steps=20))
    page = Page(tmp_path / "model" / REPORT)
    assert REPORT in manifest.checksums
    assert (page.tags.count("svg"), page.tags.count("table")) == (2, 2)
    assert any(" on only " in text and "held-out MRR" in text for text in page.texts)
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert NAME in page.texts
    path_type = page.texts.index(f"X stored_in A, and A {LABEL} Y")
    assert page.texts[path_type + 1] == f"X {NAME} Y"
    assert not [one for one, other in pairwise(page.texts) if one == other and one[:2] == "X "]


def test_the_report_says_when_nothing_was_held_out(tmp_path):
    facts = [(f"a{n}", "r", f"b{n}") for n in range(10)]
    train(TrainingData(facts), tmp_path / "model", TrainOptions(steps=2))
    texts = Page(tmp_path / "model" / REPORT).texts
    assert "The graph has too few facts to hold any out." in texts
    assert "No pattern repeats." in texts

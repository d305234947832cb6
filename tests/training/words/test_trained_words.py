"""A model that was trained with the real text model, from a folder that is then deleted."""

import shutil
from concurrent.futures import wait
from contextlib import contextmanager

import numpy as np
import pytest
from filelock import FileLock

from kgbrain.answering import untrained
from kgbrain.answering.brain import Brain
from kgbrain.demo import DEMO_DATA
from kgbrain.knowledge import Knowledge
from kgbrain.settings import AnswerSettings
from kgbrain.words.embedder import Embedder
from kgbrain.words.vectors import Vectors, VectorsPendingError
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label, Question
from kgbrain_model.features import columns as c
from kgbrain_model.features.mentions import mentioned
from kgbrain_model.folder import layout, load_model
from kgbrain_model.folder.stand_in import write_stand_in
from kgbrain_model.inference.newcomers import Texts
from kgbrain_model.inference.predictor import Predictor
from kgbrain_model.words import files
from kgbrain_model.words.text_model import TextModel
from kgbrain_training.data.folder import read_training_data
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import prepare
from kgbrain_training.data.words import words_for
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train

HOME = read_training_data(DEMO_DATA)
NEW = {
    "e1": Label("wrench", (), "a tool, like pliers, for turning nuts"),
    "e2": Label("hair conditioner", ()),
    "e3": Label("baby shampoo", ()),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory, worker_id):
    try:
        found = files.fetch(files.DEFAULT)
    except InputError as error:
        pytest.skip(str(error))
    base = tmp_path_factory.getbasetemp()
    out = (base if worker_id == "master" else base.parent) / "model-with-words"
    with FileLock(out.with_suffix(".lock")):
        if not out.exists():
            folder = tmp_path_factory.mktemp("text")
            for file in found:
                shutil.copy(file, folder)
            train(HOME, out, TrainOptions(steps=250, text_model=str(folder)))
            shutil.rmtree(folder)
    return load_model(out)


def network_says(predictor, subject, relation):
    asked = np.array([predictor.ids(Question(subject, relation))]).T
    return dict(
        zip(predictor.vocabulary.entities, predictor.network_scores(*asked)[0], strict=True)
    )


def test_the_network_places_a_thing_that_has_only_a_label(model):
    predictor = Predictor.of_facts(model, HOME.facts, labels=HOME.labels | NEW)
    wrench, conditioner = (network_says(predictor, name, "found_in") for name in ("e1", "e2"))
    assert wrench["garage"] > wrench["bathroom"]
    assert conditioner["bathroom"] > conditioner["garage"]


def test_a_thing_that_has_only_a_label_is_an_answer_but_a_relation_is_not(model):
    predictor = Predictor.of_facts(model, HOME.facts, labels=HOME.labels | NEW)
    (ranking,) = predictor.rank([Question("garage", "found_in", inverse=True)])
    answers = [guess.entity for guess in ranking.top(1000)]
    assert answers.index("e1") < min(answers.index("e2"), 30)
    assert "found_in" in HOME.labels
    assert "found_in" not in answers


def test_a_newcomer_follows_its_live_neighbours_as_if_they_had_always_been_there(model):
    labels, told = HOME.labels | NEW, [("e1", "stored_in", "wardrobe"), ("e1", "made_of", "wool")]
    live = Predictor.of_facts(model, HOME.facts, labels=labels)
    before = network_says(live, "e1", "found_in")
    live.graph.add(live.vocabulary.encode(told))
    after = network_says(live, "e1", "found_in")
    assert after["bedroom"] - after["garage"] > before["bedroom"] - before["garage"]
    afresh = Predictor.of_facts(model, HOME.facts + told, labels=labels)
    assert after == pytest.approx(network_says(afresh, "e1", "found_in"), abs=1e-4)


def test_the_fuser_is_told_when_a_description_names_the_candidate(model):
    predictor = Predictor.of_facts(model, HOME.facts, labels=HOME.labels | NEW)
    subject, relation = predictor.ids(Question("e1", "found_in"))
    assert subject in predictor.newcomers()
    named = {}
    for name in ("pliers", "pillow"):
        wanted = np.array([predictor.vocabulary.entities[name]])
        lists = predictor._featuriser.shortlists(np.array([subject]), np.array([relation]), wanted)
        (named[name],) = lists.features[lists.candidates == wanted]
    assert (named["pliers"][c.NAMED], named["pillow"][c.NAMED]) == (1, 0)
    assert named["pliers"][c.WORD_COSINE] > named["pillow"][c.WORD_COSINE]
    assert named["pliers"][[c.NEWCOMER, c.TRAINED]].tolist() == [1, 0]


def test_a_service_embeds_a_new_name_with_the_models_own_text_model(model):
    settings = AnswerSettings(text_model=model.manifest.text_model)
    loaded = Brain.of_model(model, settings).model
    knowledge = Knowledge.of(model.statements(), model.labels | NEW)
    brain = Brain(knowledge, loaded, settings)
    brain.lexicon.vectors.embedder.submit(["warm"]).result()
    (ranking,) = untrained.rank(brain, [Question("garage", "found_in", inverse=True)])
    assert "e1" in [guess.entity for guess in ranking.top(30)]
    without = Brain(knowledge, loaded, AnswerSettings(text_model="none"))
    (ranking,) = untrained.rank(without, [Question("garage", "found_in", inverse=True)])
    assert "e1" not in [guess.entity for guess in ranking.top(1000)]


@contextmanager
def after_an_upload(model, names):
    """A brain that lets its questions wait, and has yet to embed a wrench and many later names."""
    settings = AnswerSettings(text_model=model.manifest.text_model)
    labels = NEW | {f"n{at}": Label(f"gadget number {at}", ()) for at in range(names)}
    knowledge = Knowledge.of(model.statements(), model.labels | labels)
    brain = Brain(knowledge, Brain.of_model(model, settings).model, settings)
    brain.lexicon.vectors.can_wait = True
    yield brain
    wait(brain.lexicon.vectors._jobs)


def test_a_question_about_a_known_thing_does_not_wait_for_other_names(model):
    with after_an_upload(model, 50) as brain:
        (ranking,) = brain.predictor.rank([Question("hairbrush", "found_in")])
    assert ranking.top(1)[0].entity == "bathroom"


def test_the_thing_that_is_asked_about_is_embedded_before_later_names(model):
    with after_an_upload(model, 300) as brain:
        brain.lexicon.vectors.embedder.submit(["warm"]).result()
        wrench = network_says(brain.predictor, "e1", "found_in")
    assert wrench["garage"] > wrench["bathroom"]


def test_meaning_is_the_reason_where_no_path_or_peer_gives_one(model):
    predictor = Predictor.of_facts(model, HOME.facts, labels=HOME.labels | NEW)
    ((reason,),) = predictor.explain(Question("e3", "found_in"), ["bathroom"])
    assert (reason.kind, reason.facts) == ("meaning", (("shampoo_bottle", "found_in", "bathroom"),))


def test_retraining_needs_no_download_and_embeds_only_new_names(model, tmp_path, monkeypatch):
    embedded, embed = [], TextModel.embed
    monkeypatch.setattr(
        TextModel, "embed", lambda m, texts: embedded.extend(texts) or embed(m, texts)
    )
    data = TrainingData([*HOME.facts, ("spanner", "found_in", "garage")], labels=HOME.labels)
    options = TrainOptions(steps=2, text_model=model.manifest.text_model)
    manifest = train(data, tmp_path / "model", options, warm_start=model.path)
    assert (manifest.parent, manifest.text_model) == (model.manifest.id, model.manifest.text_model)
    assert embedded == ["spanner"]


def test_a_stand_in_keeps_no_words_and_still_answers(model, tmp_path):
    write_stand_in(model, ["mug"], "stand-in", tmp_path / "model")
    stand_in = load_model(tmp_path / "model")
    assert not {layout.WORDS, layout.ENCODER} & stand_in.manifest.checksums.keys()
    predictor = Predictor.of_facts(stand_in, stand_in.facts())
    assert predictor.rank([Question("hairbrush", "found_in")])[0].top(1)[0].entity == "bathroom"


def test_opaque_ids_need_no_text_model(caplog):
    facts = [(f"e{at}", "next", f"e{at + 1}") for at in range(100)]
    assert words_for(prepare(TrainingData(facts), None), {}, "no/such/folder", None) is None
    assert not caplog.records


def test_a_text_model_that_cannot_be_had_is_one_warning(caplog):
    assert words_for(prepare(HOME, None), {}, "no/such/folder", None) is None
    (record,) = caplog.records
    assert "going on without words" in record.message


def test_a_thing_that_the_subjects_description_names_is_shortlisted(model):
    predictor = Predictor.of_facts(model, HOME.facts, labels=HOME.labels | NEW)
    subject, relation = predictor.ids(Question("e1", "found_in"))
    assert subject in predictor.newcomers()
    asked = np.array([subject]), np.array([relation])
    words, mentions = predictor._featuriser.words, predictor.model.trained.mentions
    ((named, _),) = mentioned(predictor.graph.index, words, mentions, *asked)
    assert predictor.vocabulary.entities["pliers"] in named
    assert predictor.vocabulary.entities["pillow"] not in named


def test_where_only_subjects_are_embedded_a_batch_changes_no_answer(model):
    told = [("e1", "made_of", "steel"), ("e2", "stored_in", "e1")]
    whole = Predictor.of_facts(model, HOME.facts + told, labels=HOME.labels | NEW)
    texts = Texts.of_labels(HOME.labels | NEW, model.text_files)._replace(subjects_only=True)
    predictor = Predictor(whole.model, whole.vocabulary, whole.graph, texts=texts)
    questions = [Question(name, "found_in") for name in ("e1", "e2", "mug")]
    together = [ranking.top(5) for ranking in predictor.rank(questions)]
    assert together == [predictor.rank([one])[0].top(5) for one in questions]


def test_a_text_model_that_fails_keeps_no_question_waiting(tmp_path):
    embedder = Embedder(None)
    embedder.borrow(files.Files(tmp_path / "gone.json", tmp_path / "gone.onnx"))
    vectors = Vectors(embedder)
    vectors.can_wait = True
    with pytest.raises(VectorsPendingError) as pending:
        vectors.of(["whisk"], most_awaited=1)
    pending.value.job.result()
    assert vectors.of(["whisk"], most_awaited=1) is None

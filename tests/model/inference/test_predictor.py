import random

import numpy as np
import pytest

from kgbrain_model.facts import CONFIDENT, Question
from kgbrain_model.features import featuriser
from kgbrain_model.features.shortlist import SHORTLIST
from kgbrain_model.folder import load_model
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from kgbrain_model.inference.predictor import Predictor
from tests.graphs import add, remove


@pytest.fixture(scope="module")
def model(household_model):
    return load_model(household_model)


@pytest.fixture
def predictor(model):
    return Predictor.of_facts(model, model.facts())


def top(predictor, *question, k=10, **options):
    return predictor.rank([Question(*question)])[0].top(k, **options)


def some_questions(model, count=40):
    facts = random.Random(0).sample(model.facts(), count)
    return [q for h, r, t in facts for q in (Question(h, r), Question(t, r, True))]


def test_an_unstated_fact_is_inferred_with_its_reason(predictor):
    (best,) = top(predictor, "mug", "found_in", k=1)
    assert (best.entity, best.probability >= CONFIDENT) == ("kitchen", True)
    (reasons,) = predictor.explain(Question("mug", "found_in"), ["kitchen"])
    assert reasons[0].facts[0][0] == "mug"


def test_scoring_beside_the_evidence_changes_no_answer(model, predictor, monkeypatch):
    questions = [*some_questions(model, 10), Question("never heard of", "found_in")]
    in_turn = [top(predictor, *question) for question in questions]
    monkeypatch.setattr(featuriser, "FEWEST_SCORED_ASIDE", 0)
    monkeypatch.setattr(featuriser, "cores", lambda: 2)
    assert [top(predictor, *question) for question in questions] == in_turn


def test_lists_fall_and_neither_k_nor_candidates_changes_a_score(model, predictor):
    for question in some_questions(model, 10):
        everything = top(predictor, *question, k=1000)
        assert np.all(np.diff([guess.score for guess in everything]) <= 0)
        assert np.all(np.diff([guess.probability for guess in everything]) <= 0)
        for k in (1, 10, SHORTLIST, SHORTLIST + 1, 120):
            assert top(predictor, *question, k=k) == everything[:k]
        chosen = everything[3::40]
        assert top(predictor, *question, candidates=[guess.entity for guess in chosen]) == chosen
        assert top(predictor, *question, k=3, excluded={everything[0].entity}) == everything[1:4]


def test_a_batch_shared_among_threads_ranks_as_single_questions_do(model, predictor):
    add(predictor, [("mug7", "made_of", "ceramic")])
    questions = [Question("mug7", "found_in"), *some_questions(model, 20)]
    for question, ranking in zip(questions, predictor.rank(questions), strict=True):
        alone = predictor.rank([question])[0]
        np.testing.assert_allclose(ranking.scores(), alone.scores(), atol=1e-3)


def test_neither_a_known_answer_nor_the_subject_is_guessed(model, predictor):
    facts = set(model.facts())
    for question in some_questions(model):
        guesses = top(predictor, *question, k=1000)
        assert guesses
        assert not any(question.answered_by(guess.entity) in facts for guess in guesses)
        assert question.subject not in {guess.entity for guess in guesses}


def test_a_batch_answers_as_single_questions_do(model, predictor):
    questions = [*some_questions(model, 5), Question("mug", "never_seen")]
    for question, ranking in zip(questions, predictor.rank(questions), strict=True):
        alone = [guess.score for guess in top(predictor, *question)]
        assert [guess.score for guess in ranking.top(10)] == pytest.approx(alone, abs=1e-3)


def test_writes_give_the_answers_that_a_fresh_start_gives(model, predictor):
    facts = model.facts()
    fresh = Predictor.of_facts(model, facts[100:])
    remove(predictor, facts[:300])
    for fact in reversed(facts[100:300]):
        add(predictor, [fact])
    for question in some_questions(model, 15):
        assert top(predictor, *question) == top(fresh, *question)


def test_every_cited_fact_is_in_the_graph(model, predictor):
    facts = set(model.facts()[::2])
    remove(predictor, model.facts()[1::2])
    cited = [
        fact
        for question in some_questions(model)
        for reasons in predictor.explain(
            question, [one.entity for one in top(predictor, *question)]
        )
        for reason in reasons
        for fact in reason.facts
    ]
    assert len(cited) > 100
    assert facts.issuperset(cited)


def test_a_new_entity_gets_answers_and_is_offered_as_one(predictor):
    told = [("mug7", "made_of", "ceramic"), ("mug7", "used_to", "pour")]
    add(predictor, told)
    assert top(predictor, "mug7", "found_in")[0].entity == "kitchen"
    assert "mug7" in [guess.entity for guess in top(predictor, "kitchen", "found_in", True, k=20)]
    remove(predictor, told)
    assert "mug7" not in [
        guess.entity for guess in top(predictor, "kitchen", "found_in", True, k=1000)
    ]
    assert predictor.explain(Question("mug7", "found_in"), ["kitchen"]) == [[]]


def test_an_instance_known_only_by_its_class_takes_its_guesses(predictor):
    link = ("my_mug", "instance_of", "mug")
    add(predictor, [link])
    assert top(predictor, "my_mug", "found_in")[0].entity == "kitchen"
    (reasons,) = predictor.explain(Question("my_mug", "found_in"), ["kitchen"])
    assert (link,) in [reason.facts for reason in reasons]


def test_a_memorised_fact_does_not_come_back_as_a_confident_guess(model):
    predictor = Predictor.of_facts(model, model.facts(), instance_relations=())
    for head, relation, tail in model.vocabulary.decode(model.fact_ids.memorised[::25].tolist()):
        remove(predictor, [(head, relation, tail)])
        guesses = top(predictor, head, relation, candidates=[tail])
        guesses += top(predictor, tail, relation, True, candidates=[head])
        assert all(guess.probability < CONFIDENT for guess in guesses)
        assert (predictor.plausibility((head, relation, tail)) or 0) < CONFIDENT
        add(predictor, [(head, relation, tail)])


@pytest.mark.parametrize(
    "question",
    [
        ("kitchen", "filled_with"),
        ("ceramic", "stored_in"),
        ("pour", "made_of"),
        ("mug", "found_in", True),
    ],
)
def test_a_question_that_does_not_fit_gets_no_confident_guess(predictor, question):
    assert top(predictor, *question)[0].probability < CONFIDENT


def test_check_tells_a_likely_statement_from_an_unlikely_one(predictor):
    assert predictor.plausibility(("mug", "found_in", "kitchen")) > 0.5
    assert predictor.plausibility(("mug", "found_in", "garage")) < 0.5
    assert predictor.plausibility(("mug", "never_seen", "kitchen")) is None


def test_answers_do_not_depend_on_how_the_graph_is_numbered(model, predictor):
    vocabulary = Vocabulary()
    other = Predictor(predictor.model, vocabulary, Graph())
    facts = [("unheard", "never_seen", "of"), *reversed(model.facts())]
    add(other, facts[:300])
    assert top(other, *facts[1][:2])
    add(other, facts[300:])
    remove(other, facts[:1])
    alike = []
    for question in some_questions(model):
        (own,), (theirs,) = (top(one, *question, k=1) for one in (predictor, other))
        alike.append(
            own.entity == theirs.entity and abs(own.probability - theirs.probability) < 0.05
        )
    assert np.mean(alike) > 0.8  # at a hub, the order of ids decides which edges are sampled

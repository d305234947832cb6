import pytest

from kgbrain_model.counts.guesses import counted_guesses
from kgbrain_model.counts.live import LiveCounts
from kgbrain_model.facts import CONFIDENT
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from tests.graphs import belongings, homes


def guesses(facts, subject, relation):
    names = Vocabulary.of(facts)
    counts = LiveCounts(Graph(names.encode(facts)))
    found = counted_guesses(counts, names.entities[subject], 2 * names.relations[relation])
    return {names.entities.ordered[answer]: guess for answer, guess in found.items()}


def confident(*asked):
    return [name for name, guess in guesses(*asked).items() if guess.probability >= CONFIDENT]


@pytest.mark.parametrize("seed", range(5))
def test_siblings_foretell_a_place_and_not_an_owner(seed):
    facts = belongings(seed)
    guess = guesses(facts, "fork0", "kept_in")["place0"]
    assert (guess.probability > 0.8, guess.kind, guess.held, guess.cases) == (True, "star", 5, 5)
    assert confident(facts, "fork0", "kept_in") == ["place0"]
    assert confident(facts, "fork0", "owner") == []


def test_a_plate_gets_no_owner_even_where_one_person_owns_all_else():
    facts = [(h, r, "person0" if r == "owner" else t) for h, r, t in belongings()]
    assert confident(facts, "fork0", "owner") == ["person0"]
    assert confident(facts, "plate0", "owner") == []


def test_a_thing_with_its_place_gets_no_second_one():
    facts = [*belongings(), ("fork0", "kept_in", "place3")]
    assert all(guess.probability < 0.01 for guess in guesses(facts, "fork0", "kept_in").values())


def test_one_case_is_not_a_pattern():
    facts = [("a", "kind", "k"), ("b", "kind", "k"), ("a", "kept_in", "box")]
    assert confident(facts, "b", "kept_in") == []


def test_a_path_that_always_held_answers_for_a_thing_with_no_peers():
    facts = [*homes(30), ("new", "stored_in", "crate"), ("crate", "in_room", "attic")]
    guess = guesses(facts, "new", "found_in")["attic"]
    assert (guess.probability > 0.8, guess.kind, guess.held, guess.cases) == (True, "path", 30, 30)


def test_a_material_is_not_made_of_what_its_lookalikes_are():
    facts = []
    for number in range(20):
        material = f"material{number % 10}"
        facts += [
            (f"thing{number}", "made_of", material),
            (f"thing{number}", "feel", f"f{material}"),
        ]
    facts += [("other", "feel", "fmaterial1"), ("material2", "feel", "fmaterial1")]
    assert confident(facts, "other", "made_of") == ["material1"]
    assert confident(facts, "material2", "made_of") == []

import math

from kgbrain.knowledge import Knowledge
from kgbrain_model.facts import Label, Question, Statement
from kgbrain_model.folder import load_model
from kgbrain_model.inference.loaded_model import LoadedModel
from kgbrain_model.inference.predictor import Predictor


def test_graphs_over_one_base_see_it_and_nothing_of_each_other(tmp_path):
    common = [Statement("mug", "in", "hall"), Statement("pan", "in", "hall")]
    Knowledge.of(common, {"mug": Label("beaker")}).save(tmp_path / "base")
    own = [common[0]._replace(denied=True), common[1]._replace(confidence=math.nan)]
    one = Knowledge.over(tmp_path / "base", [*own, Statement("cat", "in", "hall")], {"mug": None})
    other = Knowledge.over(tmp_path / "base", [Statement("dog", "in", "hall")], {})
    question = Question("hall", "in", inverse=True)
    assert (one.answers(question), dict(one.labels)) == (["cat"], {})
    assert [fact.head for fact in other.known(question)] == ["dog", "pan", "mug"]
    assert (other.labels["mug"].text, "cat" in other.vocabulary.entities) == ("beaker", False)


def test_one_model_answers_about_each_graph_from_both_of_its_layers(household_model, tmp_path):
    model = load_model(household_model)
    Knowledge.of(model.statements(), {}).save(tmp_path / "base")
    loaded, rooms = LoadedModel.of(model), []
    for place in ("cupboard", "toolbox"):
        home = Knowledge.over(tmp_path / "base", [Statement("gadget", "stored_in", place)], {})
        predictor = Predictor(loaded, home.vocabulary, home.graph)
        rooms += predictor.rank([Question("gadget", "found_in")])[0].top(1)
    assert [guess.entity for guess in rooms] == ["kitchen", "garage"]

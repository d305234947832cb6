import gzip

import pytest

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label
from kgbrain_model.formats import Columns
from kgbrain_training.data.folder import read_graph, read_split, read_training_data
from kgbrain_training.data.training_data import TrainingData


def test_a_folder_gives_every_part_but_the_test_files(tmp_path):
    (tmp_path / "train.tsv.gz").write_bytes(gzip.compress(b"a\tr\tb\na\tr\tb\n"))
    (tmp_path / "train.log").write_text("not data")
    (tmp_path / "valid.csv").write_text("a,r,c\na,r,b\n")
    (tmp_path / "valid_negatives.txt").write_text("a\tr\td\n")
    (tmp_path / "labels.tsv").write_text("a\tApple\n")
    (tmp_path / "relation_labels.tsv").write_text("r\tripens with\n")
    for name in ("test.tsv", "test_negatives.tsv"):
        (tmp_path / name).write_bytes(b"\xff would be refused if it were read")
    assert read_training_data(tmp_path) == TrainingData(
        facts=[("a", "r", "b")],
        valid=[("a", "r", "c")],
        valid_negatives=[("a", "r", "d")],
        labels={"a": Label("Apple"), "r": Label("ripens with")},
    )


def test_only_believed_lasting_facts_train_and_the_rest_is_reported(tmp_path, caplog):
    path = tmp_path / "facts.csv"
    path.write_text(
        "head,relation,tail,confidence,denied,inferred,ttl_seconds\n"
        "a,r,kept,,,,\na,r,kept,,true,,60\n"
        "a,r,doubted,0.2,,,\na,r,guessed,0.9,,true,\n"
        "a,r,corrected,,,,\na,r,corrected,,true,,\n"
    )
    data = read_training_data(path)
    assert (data.facts, data.denied) == ([("a", "r", "kept")], [("a", "r", "corrected")])
    assert "inferred facts: 1, sightings: 1, facts with a confidence below 0.5: 1" in caplog.text


def test_dev_is_the_validation_file_and_named_columns_hold_for_every_split(tmp_path):
    (tmp_path / "train.txt").write_text("a b r\n")
    (tmp_path / "dev.txt").write_text("a c r\n")
    (tmp_path / "labels.tsv").write_text("a\tApple\n")
    (tmp_path / "descriptions.csv").write_text('id,text\na,"A fruit, often red"\nb,A basket\n')
    data = read_training_data(tmp_path, Columns.parse("head,tail,relation"))
    assert (data.facts, data.valid) == ([("a", "r", "b")], [("a", "r", "c")])
    described = {"a": Label("Apple", (), "A fruit, often red"), "b": Label("", (), "A basket")}
    assert data.labels == described


def test_an_openke_folder_is_read_by_name(tmp_path):
    (tmp_path / "entity2id.txt").write_text("3\nthe mug\t0\ncupboard\t1\nkitchen\t2\n")
    (tmp_path / "relation2id.txt").write_text("2\nstored_in\t0\nfound_in\t1\n")
    (tmp_path / "train2id.txt").write_text("1\n0 1 0\n")
    (tmp_path / "valid2id.txt").write_text("1\n1 2 1\n")
    (tmp_path / "test2id.txt").write_text("1\n0 1 2\n")
    data = read_training_data(tmp_path)
    assert data.facts == read_graph(tmp_path).statements.triples()
    assert data.facts == [("the mug", "stored_in", "cupboard")]
    assert data.valid == [("cupboard", "found_in", "kitchen")]
    with pytest.raises(InputError, match=r"test2id\.txt, line 2: '2' has no name; --columns"):
        read_split(tmp_path, "test")
    in_order = read_split(tmp_path, "test", Columns.parse("head,relation,tail"))
    assert in_order == [("the mug", "found_in", "kitchen")]


def test_an_absent_split_is_empty(tmp_path):
    (tmp_path / "test_negatives.tsv").write_text("a\tr\tb\n")
    assert read_split(tmp_path, "test") == []
    assert read_split(tmp_path, "test_negatives") == [("a", "r", "b")]


def test_a_folder_needs_exactly_one_train_file(tmp_path):
    with pytest.raises(InputError, match="has no train"):
        read_training_data(tmp_path)
    (tmp_path / "train.csv").touch()
    (tmp_path / "train.tsv").touch()
    with pytest.raises(InputError, match=r"train\.csv and train\.tsv; keep only one"):
        read_training_data(tmp_path)

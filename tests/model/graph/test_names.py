import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgbrain_model.graph.mapped import Columns, DamagedFileError, map_columns, write_columns
from kgbrain_model.graph.names import MISSING, Names
from kgbrain_model.graph.ordering import Ordering
from kgbrain_model.graph.strings import pack

texts = st.builds(
    "{}{}".format, st.sampled_from(["", "shared prefix"]), st.text("ab\0é杯", max_size=4)
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(texts, max_size=20), max_size=4), texts)
def test_names_behave_as_a_dict_and_a_sorted_list_would(batches, sought):
    columns, expected = Columns(), {}
    names = Names((), columns)
    ordering = Ordering(names.ordered, columns.column("order", np.int64))
    for batch in batches:
        assert names.find(pack(batch)).tolist() == [expected.get(one, MISSING) for one in batch]
        ids = [expected.setdefault(one, len(expected)) for one in batch]
        assert names.add(pack(batch)).tolist() == ids
        assert names.ordered.take(ordering.places()) == sorted(expected)
    assert list(names) == [names.ordered[id] for id in range(len(names))] == list(expected)
    assert names.get(sought) == expected.get(sought)
    assert ordering.bisect(sought) == sum(name < sought for name in expected)


def test_mapped_names_grow_without_changing_their_file(tmp_path):
    columns, path = Columns(), tmp_path / "names"
    Names(["mug", "杯"], columns)
    write_columns(path, columns, {"note": 1}, spare=True)
    for _ in range(2):
        mapped, notes = map_columns(path)
        assert (list(Names(["pan", "mug"], mapped)), notes) == (["mug", "杯", "pan"], {"note": 1})
    assert list(Names((), map_columns(path)[0])) == ["mug", "杯"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:99],
        lambda data: b"x" + data[1:],
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    columns, path = Columns(), tmp_path / "names"
    Names(["mug"], columns)
    write_columns(path, columns, spare=False)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DamagedFileError):
        map_columns(path)

from itertools import product

import pytest

from kgbrain.knowledge import Change, Knowledge
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Question, Statement

FACTS = [
    *(Statement(f"thing{n}", "in", f"room{n % 3}") for n in range(200)),
    *(Statement(f"thing{n}", "near", f"room{m}") for n in (1, 150) for m in range(3)),
]


@pytest.mark.parametrize(
    "wanted", [*product([None, "thing1"], [None, "in", "near", "nothing"], [None, "room1"])]
)
def test_pages_list_each_matching_fact_once(wanted):
    knowledge = Knowledge.of([*FACTS, Statement("thing1", "not", "room1", denied=True)], {})
    listed, cursor = knowledge.page(*wanted, limit=1)
    while cursor:
        page, cursor = knowledge.page(*wanted, limit=2, cursor=cursor)
        listed += page
    matching = [s for s in FACTS if all(w in (None, n) for w, n in zip(wanted, s, strict=False))]
    assert sorted(s.triple for s in listed) == sorted(s.triple for s in matching)


def test_a_cursor_outlives_the_fact_it_points_at():
    first, cursor = Knowledge.of(FACTS, {}).page(limit=10)
    rest = [s for s in FACTS if s.triple not in {seen.triple for seen in first}]
    assert len(Knowledge.of(rest, {}).page(limit=1000, cursor=cursor)[0]) == len(rest)


@pytest.mark.parametrize("cursor", ["nonsense", "é", "WzEsMiwzXQ==", "e30="])
def test_a_made_up_cursor_is_refused(cursor):
    with pytest.raises(InputError, match="cursor"):
        Knowledge().page(limit=1, cursor=cursor)


def test_candidates_narrow_known_answers_before_the_limit():
    known = Knowledge.of(FACTS, {}).known(Question("room0", "in", True), 2, ["thing0", "thing1"])
    assert [s.head for s in known] == ["thing0"]


def test_a_much_repeated_sighting_still_expires_on_time():
    knowledge, change = Knowledge(), Change()
    records = [(n, "mug", "on", "table", (1.0, False, 10.0 + n, None, 0.0)) for n in range(1, 5001)]
    knowledge.apply(records, Change())
    knowledge.expire(5009.0, change)
    assert knowledge.fact_count == 1
    knowledge.expire(5010.0, change)
    assert (change.left, change.names) == ([("mug", "on", "table")], {"mug", "on", "table"})

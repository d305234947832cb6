from itertools import product

import numpy as np
import pytest

from kgbrain.knowledge import Batch, Knowledge
from kgbrain.knowledge.paging import Filter, page_of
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
    listed, cursor = page_of(knowledge, Filter(*wanted), limit=1)
    while cursor:
        page, cursor = page_of(knowledge, Filter(*wanted), limit=2, cursor=cursor)
        listed += page
    matching = [s for s in FACTS if all(w in (None, n) for w, n in zip(wanted, s, strict=False))]
    assert sorted(s.triple for s in listed) == sorted(s.triple for s in matching)


def test_a_cursor_outlives_the_fact_it_points_at():
    first, cursor = page_of(Knowledge.of(FACTS, {}), Filter(), limit=10)
    rest = [s for s in FACTS if s.triple not in {seen.triple for seen in first}]
    assert len(page_of(Knowledge.of(rest, {}), Filter(), limit=1000, cursor=cursor)[0]) == len(rest)


@pytest.mark.parametrize("cursor", ["nonsense", "é", "WzEsMiwzXQ==", "e30="])
def test_a_made_up_cursor_is_refused(cursor):
    with pytest.raises(InputError, match="cursor"):
        page_of(Knowledge(), Filter(), limit=1, cursor=cursor)


def test_candidates_narrow_known_answers_before_the_limit():
    known = Knowledge.of(FACTS, {}).known(Question("room0", "in", True), 2, ["thing0", "thing1"])
    assert [s.head for s in known] == ["thing0"]


def test_a_much_repeated_sighting_still_expires_on_time():
    knowledge = Knowledge.of([Statement("mug", "on", "table", expires_at=10.0)], {})
    seen = knowledge.statements()
    for end in (30.0, 50.0, 20.0, 40.0):
        details = seen.details._replace(expires_at=np.array([end]))
        knowledge.apply(Batch(facts=seen.facts, details=details, revisions=np.zeros(1, np.int64)))
    knowledge.expire(39.0)
    assert knowledge.counts.facts == 1
    knowledge.expire(40.0)
    assert (knowledge.believed(), list(knowledge.entities)) == ([], [])


def test_pages_can_keep_to_a_source_or_to_denials():
    seen, denial = (
        Statement("a", "in", "b", source="camera"),
        Statement("a", "in", "c", denied=True),
    )
    knowledge = Knowledge.of([*FACTS, seen, denial], {})
    for wanted, found in (
        (Filter(source="camera"), [seen]),
        (Filter(source="nobody"), []),
        (Filter(denied=True), [denial]),
    ):
        assert page_of(knowledge, wanted, 10) == (found, None)

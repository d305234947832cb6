"""What other tools' tables mean, beyond the titles of their columns."""

import re

import numpy as np

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import Collector
from kgbrain_model.formats.columns import id_space, title_word
from kgbrain_model.names import clean_id, excerpt, parted

_KGTK_STRING = re.compile(r"""(['"])(.*)\1(?:@([\w-]+))?""")
_CONCEPT = re.compile(r"/c/[^/]+/([^/]+)")
# A table is taken for head, tail, relation if it has this many relations, and this many a tail.
_MANY_RELATIONS, _RELATIONS_A_TAIL = 6, 3


def check_order(collector: Collector) -> None:
    """Graphs have few relations. Where they have more than tails, the tails are heads as well."""
    heads, relations, tails = collector.names_used()
    few_tails = relations.sum() >= max(_MANY_RELATIONS, _RELATIONS_A_TAIL * int(tails.sum()))
    if few_tails and 2 * (heads & tails).sum() < tails.sum():
        raise InputError(
            f"the third column has {tails.sum():,} different values and the second "
            f"{relations.sum():,}, so the third may be the relation; say which it is, with "
            "--columns head,tail,relation or head,relation,tail (?columns= on an upload)"
        )


def check_id_spaces(collector: Collector, titles: list[str]) -> None:
    """To Neo4j, 1 under `:START_ID(Person)` and 1 under `:END_ID(Room)` are two nodes."""
    spaces = {id_space(title) for title in titles if title_word(title) in ("startid", "endid")}
    heads, _, tails = collector.names_used()
    if len(spaces) > 1 and len(shared := np.flatnonzero(heads & tails)):
        raise InputError(
            f"the id {excerpt(collector.ids.names[shared[0]])} stands in two ID spaces; give the "
            "nodes ids of their own, or name the columns with --columns if it is one node"
        )


def label_concepts(collector: Collector) -> None:
    """ConceptNet's /c/en/coffee_mug/n is called coffee mug."""
    for name in collector.ids.names:
        if concept := _CONCEPT.match(name):
            collector.labels.add_names(name, [concept[1].replace("_", " ")])
        elif name.startswith("/r/"):
            collector.labels.add_names(name, [parted(name[3:]).lower()])


def add_kgtk_string(collector: Collector, record: dict[str, str]) -> bool:
    """KGTK quotes its strings, and states labels as edges. Whether the record was a label."""
    if "head" not in record or "tail" not in record:
        return False
    language = None
    if string := _KGTK_STRING.fullmatch(record["tail"]):
        record["tail"], language = re.sub(r"""\\(['"|\\])""", r"\1", string[2]), string[3]
    role = record.get("relation")
    if role not in ("label", "alias", "description"):
        return False
    collector.labels.offer(clean_id(record["head"]), role, record["tail"], language)
    return True

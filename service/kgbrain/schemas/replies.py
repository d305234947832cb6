"""The shapes of replies, shared by the service, its OpenAPI document and the client.

They are plain dataclasses: orjson writes them without validating them again, and the
client's `reader` reads them. Times are Unix seconds.
"""

import sys
from dataclasses import dataclass, field
from typing import Literal

from kgbrain.schemas.patterns import WrittenPattern
from kgbrain_model.facts import Triple

if sys.version_info >= (3, 12):
    from typing import TypedDict
else:
    from typing_extensions import TypedDict  # pydantic reads no other, and httpx brings it

Kind = Literal["entity", "relation"]
Mode = Literal["add", "replace", "retract", "deny", "clear"]
Verdict = Literal["known", "denied", "likely", "unlikely", "unknown"]
Basis = Literal["stored", "entailed", "habit", "guess"]
ChangeKind = Literal["added", "removed", "denied", "expired"]
Origin = Literal["declared", "ontology", "measured", "default"]
EvidenceKind = Literal[
    "stored",
    "denied",
    "rule",
    "class",
    "conflict",
    "habit",
    "path",
    "star",
    "network",
    "meaning",
    "other_answer",
    "rival",
    "never",
]


@dataclass
class Evidence:
    """One reason. `facts` are stored now; they are empty where only the network speaks."""

    facts: list[Triple]
    confidence: float
    text: str
    kind: EvidenceKind
    held: int | None = None  # the pattern held this many times...
    cases: int | None = None  # ...in this many
    rule: str | None = None  # the one that drew the conclusion


@dataclass
class Answer:
    """A stored or inferred answer. A stored one's probability and score are its confidence."""

    entity: str
    label: str
    known: bool
    probability: float
    score: float
    basis: Basis
    evidence: list[Evidence] = field(default_factory=list)
    updated_at: float | None = None
    expires_at: float | None = None
    source: str | None = None
    instance: str | None = None  # of the class asked about: the one that has this answer
    last_seen: float | None = None  # of a sighting or a habit: when this was last seen to be so


@dataclass
class Completion:
    """Confident answers, then the others. `query` holds the ids that the names resolved to."""

    answers: list[Answer]
    query: dict[str, str]
    confident: bool
    model: str | None
    revision: int
    truncated: bool = False  # the reasoning met its bound, so answers may be missing


@dataclass
class Meaning:
    """One thing that an ambiguous name may mean, with a fact that tells it from the others."""

    id: str
    label: str
    fact: Triple | None
    text: str


@dataclass
class Problem:
    """An RFC 9457 problem document. `code` is stable."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    name: str | None = None  # the name that is unknown or ambiguous
    suggestions: list[str] = field(default_factory=list)  # the nearest ids, or those it may mean
    candidates: list[Meaning] = field(default_factory=list)  # what an ambiguous name may mean
    store_revision: int | None = None  # the store's newest, if that is below `min_revision`


@dataclass
class Completions:
    results: list[Completion | Problem]


@dataclass
class Check:
    """A verdict on one statement. `plausibility` is null where the model cannot judge it."""

    verdict: Verdict
    probability: float
    plausibility: float | None
    basis: Basis | None  # null where nothing speaks to the statement
    evidence: list[Evidence]
    query: dict[str, str]
    model: str | None
    revision: int
    truncated: bool = False  # the reasoning met its bound


@dataclass
class Result:
    """One way to answer a joined question. Its `basis` is that of its weakest link."""

    bindings: dict[str, str]
    probability: float
    basis: Basis
    evidence: list[Evidence]


@dataclass
class Results:
    """Likeliest first. `truncated` says that there may be more."""

    results: list[Result]
    truncated: bool
    revision: int


# A dataclass cannot have a field named "if".
StoredRule = TypedDict(
    "StoredRule", {"id": str, "if": list[WrittenPattern], "then": WrittenPattern, "deny": bool}
)


@dataclass
class Rules:
    rules: list[StoredRule]


@dataclass
class Written:
    """A durable write. `created` lists the ids that are new."""

    accepted: int
    created: list[str]
    revision: int
    left_out: dict[str, int] = field(default_factory=dict)  # what an import skipped, by cause
    repeats: int = 0  # rows of an import that state a fact again
    near_twins: list[list[str]] = field(default_factory=list)  # ids such as pan and Pan


@dataclass
class Forgotten:
    """What was erased, and what the caller may still have to see to."""

    forgotten: list[str]
    unknown: list[str]  # ids that nothing held
    facts: int  # with denials and sightings
    rules: list[str]  # dropped, or renamed if only their id had the name
    relabelled: list[str]  # others, whose label, alias or description had the name
    namesakes: list[str]  # others, whose id has the name: they are kept
    remains: list[str]  # a sentence on each file of Redis that could not be written anew
    retraining: bool
    revision: int


@dataclass
class StoredFact:
    head: str
    relation: str
    tail: str
    confidence: float
    expires_at: float | None
    source: str | None
    updated_at: float | None


@dataclass
class FactPage:
    """Pass `cursor` back for the next page; it is null on the last."""

    triples: list[StoredFact]
    cursor: str | None


@dataclass
class Sighting:
    """Seen again and again between two times. The confidence and the source are the latest."""

    head: str
    relation: str
    tail: str
    first_seen: float
    last_seen: float
    confidence: float
    source: str | None


@dataclass
class HistoryPage:
    """Newest first. Pass `cursor` back for the next page; it is null on the last."""

    sightings: list[Sighting]
    cursor: str | None


@dataclass
class Change:
    revision: int
    change: ChangeKind
    head: str
    relation: str
    tail: str
    doubted: bool = False  # it was added with a confidence under 0.5


@dataclass
class Changes:
    """Oldest first. Pass `revision` back as `after` for the next."""

    changes: list[Change]
    revision: int


@dataclass
class Match:
    id: str
    label: str
    aliases: list[str]
    description: str | None = None


@dataclass
class Matches:
    matches: list[Match]


@dataclass(kw_only=True)
class Relation(Match):
    """Its traits as they are in force, and for each where that comes from."""

    single_valued: bool
    changing: bool
    inherit: bool
    guess: bool
    symmetric: bool
    transitive: bool
    inverse_of: str | None
    says: str
    origins: dict[str, Origin]


@dataclass
class Relations:
    matches: list[Relation]


@dataclass
class Suggestion:
    """A likely fact that is missing. `text` says it in labels."""

    head: str
    relation: str
    tail: str
    probability: float
    text: str
    evidence: list[Evidence]


@dataclass
class Suggestions:
    suggestions: list[Suggestion]
    model: str | None
    revision: int


@dataclass
class ModelVersion:
    id: str
    created_at: float
    active: bool
    pinned: bool
    verified: bool | None  # whether it was judged against its predecessor; null if not retrained
    facts: int
    quality: dict[str, float]
    parent: str | None  # the model that it was warm-started from
    stand_in: bool = False  # its parent less the forgotten entities, until a new model is trained


@dataclass
class Models:
    """Newest first."""

    models: list[ModelVersion]
    active: str | None
    pinned: bool


@dataclass
class RetrainProgress:
    stage: str
    fraction: float
    seconds_left: float | None
    valid_mrr: float | None


@dataclass
class RetrainResult:
    """`mrr` and `serving_mrr` are the candidate's and its rival's, on `judged_facts` facts."""

    outcome: str
    reason: str
    model: str | None
    verified: bool | None
    mrr: float | None
    serving_mrr: float | None
    judged_facts: int
    seconds: float
    finished_at: float


@dataclass
class Retraining:
    state: Literal["idle", "queued", "running"]
    progress: RetrainProgress | None
    pending_changes: int
    last: RetrainResult | None
    retry_at: float | None  # when a failed run is tried again


@dataclass
class Stats:
    """`provider` is the ONNX Runtime provider that scores."""

    facts: int
    entities: int
    relations: int
    revision: int
    model: str | None
    provider: str | None


@dataclass
class GraphInfo:
    """What a named graph holds of its own. `size` counts its statements, labels and rules."""

    name: str
    facts: int
    size: int
    quota: int  # on the size
    revision: int


@dataclass
class GraphName:
    name: str


@dataclass
class GraphPage:
    graphs: list[GraphName]
    cursor: str | None  # for the next page, or null on the last


@dataclass
class GraphErased:
    name: str
    remains: list[str]  # a sentence on each file that may still hold it


@dataclass
class NewKey:
    id: str
    key: str
    read_only: bool


@dataclass
class GraphKey:
    id: str
    read_only: bool
    created_at: float


@dataclass
class GraphKeys:
    keys: list[GraphKey]


@dataclass
class Health:
    status: Literal["ok"] = "ok"


Remedy = Literal["put_back", "accept_loss"]


@dataclass
class Recovered:
    """What became of a store that had lost writes."""

    outcome: Literal["put_back", "accepted", "nothing_lost"]
    revision: int
    graphs: dict[str, str] = field(default_factory=dict)  # the outcome of each that was lost


@dataclass
class Readiness:
    """A service whose store is unreachable still answers questions, so it stays ready."""

    status: Literal["ready", "degraded"]
    store_reachable: bool
    revision: int
    model: str | None
    provider: str | None
    model_fault: str | None = None  # why the active model does not serve
    store_lost: str | None = None  # what the store has lost, and what to do about it

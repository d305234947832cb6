"""All that an answer is made from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgbrain.answering.names import NameIndex, local_name
from kgbrain.knowledge import Change, Knowledge
from kgbrain.settings import AnswerSettings
from kgbrain_model.facts import Triple
from kgbrain_model.folder import Model
from kgbrain_model.graph.index import REMOVED, Graph
from kgbrain_model.graph.vocabulary import Vocabulary
from kgbrain_model.inference.loaded_model import LoadedModel
from kgbrain_model.inference.predictor import Predictor

NAMES_AT_ONCE = 5000  # sorting holds the GIL, and another brain may be answering meanwhile
SPARE_NAMES = 10_000

InSlices = Callable[[Sequence[str], Callable[[Sequence[str]], None]], None]


def _at_once(names: Sequence[str], handle: Callable[[Sequence[str]], None]) -> None:
    handle(names)


class Snapshot(NamedTuple):
    """A copy of what a brain is built from, so that writes can go on while it is built."""

    knowledge: Knowledge
    believed: list[Triple]
    names: list[str]

    @classmethod
    def of(cls, knowledge: Knowledge, in_slices: InSlices = _at_once) -> "Snapshot":
        """What changes between two slices may or may not show, so the brain must follow it."""
        entities, believed = list(knowledge.entities), list[Triple]()
        in_slices(entities, lambda heads: believed.extend(knowledge.believed(heads)))
        return cls(knowledge, believed, [*entities, *knowledge.relations, *knowledge.labels])


@dataclass(frozen=True)
class Brain:
    """Stored knowledge, a predictor over it, and the names of both. Not thread-safe."""

    knowledge: Knowledge
    predictor: Predictor
    entities: NameIndex
    relations: NameIndex
    instance_relations: Collection[str]
    model: Model | None

    @classmethod
    def build(cls, snapshot: Snapshot, model: Model | None, settings: AnswerSettings) -> "Brain":
        vocabulary = model.vocabulary.copy() if model else Vocabulary()
        predictor = Predictor(
            LoadedModel.of(model, settings.device) if model else None,
            vocabulary,
            Graph(vocabulary.encode(snapshot.believed), len(vocabulary.entities)),
            instance_relations=settings.instance_relations,
            excluded=snapshot.knowledge.excluded,
        )
        brain = cls(
            snapshot.knowledge,
            predictor,
            NameIndex(),
            NameIndex(),
            settings.instance_relations,
            model,
        )
        names = [*snapshot.names, *brain.model_entities, *brain.model_relations]
        for start in range(0, len(names), NAMES_AT_ONCE):
            brain._reindex(names[start : start + NAMES_AT_ONCE])
        return brain

    @classmethod
    def of_model(cls, model: Model, settings: AnswerSettings) -> "Brain":
        """A brain that knows the model's own facts, with no store."""
        knowledge = Knowledge.of(model.statements(), model.labels)
        return cls.build(Snapshot.of(knowledge), model, settings)

    @property
    def model_id(self) -> str | None:
        return self.predictor.model.manifest.id if self.predictor.model else None

    @property
    def model_entities(self) -> Collection[str]:
        return self.predictor.model.vocabulary.entities if self.predictor.model else ()

    @property
    def model_relations(self) -> Collection[str]:
        return self.predictor.model.vocabulary.relations if self.predictor.model else ()

    @property
    def is_cluttered(self) -> bool:
        """A predictor never forgets a name, so passing sightings fill it with dead ones."""
        needed = len(self.knowledge.entities) + len(self.model_entities)
        return len(self.predictor.vocabulary.entities) > 2 * needed + SPARE_NAMES

    def follow(self, change: Change) -> None:
        """Brings the predictor and the names up to a change in the knowledge."""
        vocabulary, graph = self.predictor.vocabulary, self.predictor.graph
        facts = vocabulary.encode(change.moved)
        graph.make_room(len(vocabulary.entities))
        values = np.array([0 if is_in else REMOVED for is_in in change.moved.values()], np.int32)
        graph.update(facts, np.zeros(len(facts), np.bool_), values)
        self._reindex(change.names)

    def label(self, id: str) -> str:
        label = self.knowledge.labels.get(id)
        return label.text if label else local_name(id)

    def spoken(self, id: str) -> str:
        """The label, or else the id as a robot would say it."""
        return self.label(id) if id in self.knowledge.labels else local_name(id).replace("_", " ")

    def say(self, triple: Triple) -> str:
        return " ".join(map(self.spoken, triple))

    def _reindex(self, ids: Iterable[str]) -> None:
        """Only looks names up in the knowledge, so `build` may do it while writes go on."""
        knowledge, learnt = self.knowledge, (self.model_entities, self.model_relations)
        entities, relations = {}, {}
        for id in ids:
            label = knowledge.labels.get(id)
            if id in knowledge.relations or id in learnt[1]:
                relations[id] = label
            else:
                self.relations.discard(id)
            if id in knowledge.entities or id in learnt[0] or (label and id not in relations):
                entities[id] = label
            else:
                self.entities.discard(id)
        self.entities.put(entities)
        self.relations.put(relations)

"""A model and the live graph, asked by name. Evaluation, the CLI and HTTP all rank through it."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kgbrain_model.arrays import Doubles, Floats, Ints
from kgbrain_model.counts.own import OwnLayer
from kgbrain_model.facts import CONFIDENT, Label, Question, Triple
from kgbrain_model.features.featuriser import Featuriser
from kgbrain_model.folder import Model
from kgbrain_model.graph.index import Graph
from kgbrain_model.graph.strings import pack
from kgbrain_model.graph.vocabulary import Vocabulary, both_ways
from kgbrain_model.inference.alignment import Alignment
from kgbrain_model.inference.checker import checker_inputs
from kgbrain_model.inference.counted import Counted
from kgbrain_model.inference.grounds import contrary_path, other_answer, sure_rival
from kgbrain_model.inference.inheritance import INSTANCE_RELATIONS, PRIOR, Inherited, class_links
from kgbrain_model.inference.loaded_model import LoadedModel
from kgbrain_model.inference.newcomers import NewcomerTracker, Texts
from kgbrain_model.inference.ranking import (
    UNPROVEN,
    Ranking,
    log_odds_of,
    order_by_odds,
    probability_of,
)
from kgbrain_model.inference.reasons import (
    FAINT,
    Reason,
    gathered_reasons,
    in_order,
    meaning_reasons,
    with_long_path,
)
from kgbrain_model.inference.runtime import FuserSession
from kgbrain_model.threads import cores, in_threads

CLASS_GUESSES = 10
FEWEST_A_THREAD = 4  # questions

Asked = tuple[int, int]  # a subject and a directed relation


class Judgement(NamedTuple):
    plausibility: float | None  # as if true and false statements were equally common
    probability: float  # the tail's, as an answer to the head's question
    against: Reason | None


class Predictor:
    """Follows the graph as it changes. Calls on it, and on its rankings, must not overlap."""

    def __init__(
        self,
        model: LoadedModel | None,
        vocabulary: Vocabulary,
        graph: Graph,
        *,
        instance_relations: Collection[str] = INSTANCE_RELATIONS,
        evidence_only: bool = False,
        excluded: Callable[[Question], Collection[str]] = lambda _: (),
        alignment: Alignment | None = None,
        texts: Texts | None = None,
        own: OwnLayer | None = None,
    ) -> None:
        """`excluded` gives a class's denied answers, which its instances must not inherit.

        It reads only the vocabulary here, so another thread may be writing to the graph.
        """
        self.model, self.vocabulary, self.graph = model, vocabulary, graph
        self._instance_relations, self._excluded = instance_relations, excluded
        self._own = own
        self._last_counted: Counted | None = None
        self._newcomers: NewcomerTracker | None = None
        self.alignment = (alignment or Alignment(model, vocabulary)) if model else None
        if model and self.alignment:
            trained = None if evidence_only else model.trained
            statistics, ids = self.alignment.statistics, self.alignment.ids
            self._featuriser, self._fuser = Featuriser(graph, statistics, trained, ids), model.fuser
            if trained and trained.encoder and texts:
                self._newcomers = NewcomerTracker(trained, graph, vocabulary, texts)

    @classmethod
    def of_facts(
        cls,
        model: Model | None,
        facts: Iterable[Triple],
        *,
        device: str = "auto",
        instance_relations: Collection[str] = INSTANCE_RELATIONS,
        evidence_only: bool = False,
        labels: Mapping[str, Label] | None = None,
    ) -> "Predictor":
        """On a graph of its own, which is numbered as the model is. `labels` default to its."""
        vocabulary, texts = model.vocabulary.copy() if model else Vocabulary(), None
        edges = vocabulary.encode(facts)
        if model and model.text_files:
            labels = model.labels if labels is None else labels
            vocabulary.entities.add(pack(labels))
            texts = Texts.of_labels(labels, model.text_files)
        graph = Graph(edges, len(vocabulary.entities))
        return cls(
            LoadedModel.of(model, device) if model else None,
            vocabulary,
            graph,
            instance_relations=instance_relations,
            evidence_only=evidence_only,
            texts=texts,
        )

    @property
    def provider(self) -> str | None:
        return self.model.trained.scorer.provider if self.model else None

    def ids(self, question: Question) -> Asked | None:
        """The subject and directed relation. A subject that is new has no facts."""
        self._follow_names()
        relation = (self.alignment or self.vocabulary).relations.get(question.relation)
        if relation is None:
            return None
        subject = self.vocabulary.entities.get(question.subject)
        return self.graph.entities if subject is None else subject, 2 * relation + question.inverse

    def rank(self, questions: Sequence[Question]) -> list[Ranking]:
        asked = [self.ids(question) for question in questions]
        modelled = [ids for ids in asked if ids and self.is_modelled(ids[1])]
        met = self.newcomers(subject for subject, _ in modelled)
        if len(met) and len(questions) > 1 and self._newcomers and self._newcomers.subjects_only:
            return [self.rank([one])[0] for one in questions]  # or they would sway one another
        ranked = iter(self._rank_all(modelled))
        rankings = []
        for ids in asked:
            ranking = next(ranked) if ids and self.is_modelled(ids[1]) else self.empty(ids)
            if ids and (inherited := self._inherited(*ids)):
                answers = np.array([one.answer for one in inherited])
                chances = np.array([one.probability for one in inherited])
                ranking.raise_to(answers, log_odds_of(chances))
            rankings.append(ranking)
        return rankings

    def explain(self, question: Question, entities: Sequence[str]) -> list[list[Reason]]:
        """Each entity's reasons, strongest first. None means that only the network speaks."""
        reasons: dict[int | None, list[Reason]] = {
            self.vocabulary.entities.get(name): [] for name in entities
        }
        if ids := self.ids(question):
            self._meet(ids[:1])
            for one in self._inherited(*ids):
                reason = Reason(
                    tuple(self.vocabulary.decode([one.link])), one.probability, "class", 0, 0
                )
                reasons.get(one.answer, []).append(reason)
        if self.model and ids and self.is_modelled(ids[1]):
            answers = [entity for entity in reasons if entity is not None]
            only_own = self.model.manifest.is_calibrated
            counted = self.counted().reasons(self.vocabulary, *ids, answers, only_own=only_own)
            words = self._featuriser.words
            work, path_types = self._featuriser.gather(*ids), self._featuriser.statistics.path_types
            gathered = gathered_reasons(work, path_types, self.vocabulary, *ids, answers)
            for entity, strongest in zip(answers, gathered, strict=True):
                found = reasons[entity]
                found += with_long_path(counted.get(entity, []), strongest)
                if words and not any(one.confidence >= FAINT for one in found):
                    found += meaning_reasons(words, self.graph, self.vocabulary, *ids, entity)
        return [in_order(reasons[self.vocabulary.entities.get(name)]) for name in entities]

    def plausibility(self, triple: Triple) -> float | None:
        """The chance that the statement is true, were true and false ones equally common."""
        forward, tail = self.ids(Question(*triple[:2])), self.vocabulary.entities.get(triple[2])
        if forward is None or tail is None:
            return None
        head, relation = forward
        self._meet([head, tail])
        encoded = np.array([[head, relation, tail]])
        chances = [
            one.probability
            for subject, directed, answer in both_ways(encoded).tolist()
            for one in self._inherited(subject, directed)
            if one.answer == answer
        ]
        is_described = self.graph.index.degree[[head, tail]].all()
        if self.model and self.is_modelled(relation) and is_described:
            if tail == self._featuriser.banned(head, relation):
                return 0.0
            inputs = statement_inputs(self._featuriser, self._fuser, encoded)
            relations = self._featuriser.ids.relations[[relation]]
            log_odds = float(self.model.checker.log_odds(inputs, relations, self._fuser.columns)[0])
            doubts = self._featuriser.is_withdrawn, self.counted().is_odd
            if log_odds > UNPROVEN and any(doubt(head, relation, tail) for doubt in doubts):
                log_odds = UNPROVEN
            chances.append(float(probability_of(np.array(log_odds))))
        return max(chances, default=None)

    def judge(self, triple: Triple) -> Judgement:
        """Of a statement that the graph does not hold."""
        question = Question(*triple[:2])
        asked, tail = self.ids(question), self.vocabulary.entities.get(triple[2])
        if asked is None or tail is None:
            return Judgement(None, 0.0, None)
        (ranking,) = self.rank([question])
        probability, against = ranking.probability(tail), None
        if probability < CONFIDENT:
            counted = self.counted()
            against = (
                other_answer(counted.counts, self.vocabulary, *asked)
                or contrary_path(counted, self.vocabulary, *asked, tail)
                or sure_rival(counted.counts, question, ranking, self.explain)
            )
        return Judgement(self.plausibility(triple), probability, against)

    def counted(self) -> Counted:
        if self._last_counted is None or self._last_counted.version != self.graph.version:
            ids = map(self.vocabulary.relations.get, self._instance_relations)
            links = [2 * id for id in ids if id is not None]
            self._last_counted = Counted(self.graph, links, self._own)
        return self._last_counted

    def drop_caches(self) -> None:
        self._last_counted = None
        if self.model:
            self._featuriser.drop_cache()
        if self._newcomers:
            self._newcomers.drop_cache()

    def is_modelled(self, relation: int) -> bool:
        return self.model is not None and self._featuriser.ids.relations.item(relation) >= 0

    def is_embedded(self, entity: str) -> bool:
        id = self.model.vocabulary.entities.get(entity) if self.model else None
        return bool(self.model and id is not None and id < len(self.model.trained.embeddings.codes))

    def newcomers(self, subjects: Iterable[int] = ()) -> Ints:
        """The entities that are embedded from their words and neighbours."""
        self._meet(subjects)
        return self._featuriser.newcomers.entities if self.model else np.empty(0, np.int64)

    def network_scores(self, subjects: Ints, relations: Ints) -> Floats:
        """[B, entities]: the network alone. What it has no embedding for is -inf."""
        assert self.model
        self._meet(subjects.tolist())
        featuriser, scorer = self._featuriser, self.model.trained.scorer
        rows, relations = featuriser.subject_rows(subjects), featuriser.ids.relations[relations]
        scores = np.full((len(rows), self.graph.entities + 1), -np.inf, np.float32)
        if len(asked := np.flatnonzero((rows >= 0) & (relations >= 0))):
            score = scorer.score_all if scorer.reranks else featuriser.retrieve
            scores[asked[:, None], featuriser.scored] = score(rows[asked], relations[asked])
        return scores[:, :-1]

    def empty(self, ids: Asked | None) -> Ranking:
        subject, relation = ids or (-1, -1)
        names, nobody = self.vocabulary.entities, np.empty(0, np.int64)
        return Ranking(names, self.graph, subject, relation, nobody, np.empty(0))

    def _meet(self, subjects: Iterable[int]) -> None:
        """Bring the newcomers up to date, before any threads share them."""
        self._follow_names()
        if self._newcomers:
            self._featuriser.newcomers = self._newcomers.current(self._featuriser.ids, subjects)

    def _follow_names(self) -> None:
        if self.alignment and self.alignment.follow():
            self._featuriser.statistics = self.alignment.statistics
            self._featuriser.ids = self.alignment.ids

    def _rank_all(self, asked: list[Asked]) -> list[Ranking]:
        """Many questions are shared among the cores."""
        if len(asked) < 2 * FEWEST_A_THREAD:
            return self._rank(asked) if asked else []
        size = max(math.ceil(len(asked) / cores()), FEWEST_A_THREAD)
        parts = (asked[at : at + size] for at in range(0, len(asked), size))
        return [ranking for part in in_threads(self._rank, parts) for ranking in part]

    def _rank(self, asked: list[Asked]) -> list[Ranking]:
        assert self.model
        subjects, relations = np.array(list(zip(*asked, strict=True)), np.int64)
        lists = self._featuriser.shortlists(subjects, relations)
        log_odds = self._fuser.log_odds(lists.features, lists.candidates >= 0, lists.relations)
        sizes = order_by_odds(lists.candidates, log_odds, lists.withdrawn).tolist()
        rankings, scored, counted = [], lists.scored, self.counted()
        for at, ((subject, relation), size) in enumerate(zip(asked, sizes, strict=True)):
            is_embedded = lists.subject_rows[at] >= 0
            ranking = Ranking(
                self.vocabulary.entities,
                self.graph,
                subject,
                relation,
                shortlist=lists.candidates[at, :size],
                log_odds=log_odds[at, :size],
                base=lists.base[at, : len(scored) if is_embedded else self.graph.entities],
                scored=scored if is_embedded else None,
                banned=self._featuriser.banned(subject, relation),
                newcomers=self._featuriser.newcomers.entities,
            )
            counted.adjust(ranking, self.model.manifest, self._featuriser.is_withdrawn)
            rankings.append(ranking)
        return rankings

    def _inherited(self, subject: int, relation: int) -> list[Inherited]:
        """The guesses of its classes, if nothing else is known of the subject."""
        if not self.alignment or not self.is_modelled(relation):
            return []
        links = self.counted().links
        classes = class_links(self.graph, links, subject)
        if not classes or len(classes) < self.graph.index.degree[subject] or relation & ~1 in links:
            return []
        name, inverse = self.alignment.relations.ordered[relation >> 1], bool(relation & 1)
        rankings, found = self._rank([(kind, relation) for _, _, kind in classes]), []
        for link, ranking in zip(classes, rankings, strict=True):
            of_class = Question(self.vocabulary.entities.ordered[link[2]], name, inverse)
            found += [
                Inherited(answer, PRIOR * guess.probability, link)
                for guess in ranking.top(CLASS_GUESSES, excluded=self._excluded(of_class))
                if (answer := self.vocabulary.entities[guess.entity]) != subject
            ]
        return found


def statement_inputs(featuriser: Featuriser, fuser: FuserSession, facts: Ints) -> Floats:
    """The checker's inputs for each statement."""
    edges = both_ways(facts).reshape(2, -1, 3).swapaxes(0, 1).reshape(-1, 3)
    subjects, relations, answers = edges.T.copy()
    lists = featuriser.shortlists(subjects, relations, answers)
    log_odds: Doubles = fuser.log_odds(lists.features, lists.candidates >= 0, lists.relations)
    chosen = lists.candidates == answers[:, None]
    return checker_inputs(lists.features[chosen], log_odds[chosen])

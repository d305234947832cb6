"""What entities like a given one are known to do."""

from collections import Counter

from kgbrain.answering.brain import Brain
from kgbrain_model.facts import Question

ROLES_FOLLOWED = 6
PEERS_A_ROLE = 4
USUAL = 0.3  # a role that this share of its peers have suits an entity

Role = tuple[str, bool]  # a relation, and whether the entity is its tail


def roles_of_peers(brain: Brain, entity: str) -> dict[Role, float]:
    """For each role, the share of its peers that have it, discounted where they are few."""
    peers = _peers(brain, entity)
    counts = Counter(role for peer in peers for role in brain.knowledge.roles(peer))
    return {role: count / (len(peers) + 1) for role, count in counts.items()}


def _peers(brain: Brain, entity: str) -> set[str]:
    """Its classes, and entities that share an answer with it."""
    peers = set()
    for question in brain.knowledge.questions(entity)[:ROLES_FOLLOWED]:
        _, relation, inverse = question
        for fact in brain.knowledge.known(question, limit=1):
            answer = fact.head if inverse else fact.tail
            if relation in brain.reasoning.rulebook.classes.instance and not inverse:
                peers.add(answer)
            shared = brain.knowledge.known(Question(answer, relation, not inverse), PEERS_A_ROLE)
            peers.update(other.tail if inverse else other.head for other in shared)
    return peers - {entity}

"""Starts a run from an earlier model's weights, matched by name."""

import torch
from safetensors.torch import load_file
from torch import Tensor

from kgbrain_model.folder import WEIGHTS, Model
from kgbrain_model.graph.vocabulary import Names
from kgbrain_model.networks.fuser import Fuser
from kgbrain_training.learner import Learner
from kgbrain_training.problem import Problem
from kgbrain_training.schedule import Schedule

BY_ENTITY = ("network.entities", "bilinear.entities")
BY_RELATION = (
    "network.relations",
    "bilinear.relations",
    *(
        f"fuser.{tower}.{table}"
        for tower in ("evidence", "correction")
        for table in ("shift", "by_relation", "direct")
    ),
)
MOST_GROWTH = 1.2  # of the graph, for a fuser to be kept


def kept_weights(learner: Learner, fuser: Fuser) -> dict[str, Tensor]:
    """What a model folder keeps for its successor."""
    return learner.average.state_dict() | _rest(learner, fuser)


def has_better_fuser(parent: Model, problem: Problem, questions: int) -> bool:
    """Than a short run would fit on `questions`, for a graph that has changed little since."""
    fitted = parent.manifest.fuser
    similar = 1 / MOST_GROWTH < problem.size.facts / fitted.facts < MOST_GROWTH
    return similar and fitted.questions > 2 * questions


def fits(parent: Model, learner_recipe: dict[str, object]) -> bool:
    return all(
        parent.manifest.recipe[key] == learner_recipe[key]
        for key in ("architecture", "bilinear_width")
    )


@torch.no_grad()
def warm_start(learner: Learner, fuser: Fuser, problem: Problem, parent: Model) -> None:
    saved = load_file(parent.path / WEIGHTS, str(learner.device))
    old, new = parent.vocabulary, problem.vocabulary
    entities = _matches(
        new.entities, problem.size.entities, old.entities, len(parent.embeddings.codes)
    )
    relations = _matches(
        new.relations,
        problem.size.relations // 2,
        old.relations,
        len(parent.embeddings.relations) // 2,
    )
    relations = torch.cat([2 * relations, 2 * relations + 1], dim=1)
    for name, weights in (learner.models.state_dict() | _rest(learner, fuser)).items():
        table = name.removeprefix("squares.")
        if table in BY_ENTITY + BY_RELATION:
            rows, saved_rows = entities if table in BY_ENTITY else relations
            weights[rows] = saved[name][saved_rows]
        else:
            weights.copy_(saved[name])
    learner.average.load_state_dict(learner.models.state_dict())
    learner.head_start = learner.recipe.validate_every
    stages = learner.recipe.stages  # the parent has been through all but the last
    learner.follow(Schedule((0,) * len(stages[:-1]), most=stages[-1].steps if stages else None))


def _rest(learner: Learner, fuser: Fuser) -> dict[str, Tensor]:
    state = learner.tables.state
    squares = {
        f"squares.{name}": state[table]["squares"]
        for name, table in learner.models.named_parameters()
        if table in state
    }
    return squares | fuser.state_dict(prefix="fuser.")


def _matches(new: Names, new_count: int, old: Names, old_count: int) -> Tensor:
    """[2, shared]: the places in `new` and in `old` of the names embedded in both."""
    pairs = [
        (at, old[name])
        for at, name in enumerate(new.ordered[:new_count])
        if old.get(name, old_count) < old_count
    ]
    return torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T

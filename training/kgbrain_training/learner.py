"""Takes training steps, and keeps a running average of the weights.

The rate is constant and the average does the work of a decaying schedule. So a run is good
whenever the clock stops it, and step n is the same whatever the budget was.
"""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kgbrain_model.vocabulary import both_ways
from kgbrain_training.devices import has_fast_bfloat16
from kgbrain_training.models import Models
from kgbrain_training.objective import SampledSoftmax
from kgbrain_training.optimiser import RowAdagrad
from kgbrain_training.problem import Problem
from kgbrain_training.recipe import Recipe
from kgbrain_training.sampling import StructureSampler

AVERAGE_EVERY = 16
AVERAGE_OVER = 0.1  # of the steps so far
EAGER_STEPS = 3  # before a CUDA graph is recorded


class Learner:
    def __init__(self, problem: Problem, recipe: Recipe, seed: int, device: torch.device) -> None:
        self.recipe, self.seed, self.device = recipe, seed, device
        self.steps = 0
        self.head_start = 0  # steps that a warm start's ancestors took
        self.models = Models(recipe, problem.size).to(device)
        self.average = copy.deepcopy(self.models).eval().requires_grad_(False)
        edges = torch.from_numpy(both_ways(problem.train)).to(device)
        self.sampler = StructureSampler(edges, problem.size.entities, problem.size.relations)
        denied = torch.from_numpy(problem.denied).to(device)
        self.objective = SampledSoftmax(self.models, recipe, self.sampler, denied)
        network, bilinear = self.models.network, self.models.bilinear
        self.tables = RowAdagrad(
            [
                {"params": [network.entities], "lr": recipe.embedding_rate},
                {"params": list(bilinear.parameters()), "lr": recipe.bilinear_rate},
            ]
        )
        self.dense = torch.optim.AdamW(
            [weights for weights in network.parameters() if weights is not network.entities],
            recipe.rate,
            (0.9, 0.99),
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=device.type == "cuda",
        )
        self.loss = torch.zeros((), device=device)  # a running mean, which a NaN never leaves
        self._batch = torch.zeros(recipe.batch, dtype=torch.long, device=device)
        self._shuffled = (-1, self._batch)
        self._eager_left = EAGER_STEPS
        self._replay: Callable[[], None] | None = None

    def step(self) -> None:
        self._batch.copy_(self._next_facts())
        if self.device.type == "cuda":
            self._step_on_cuda()
        else:
            self._descend()
        self.steps += 1
        if self.steps % AVERAGE_EVERY == 0 or self.steps < AVERAGE_EVERY:
            self._update_average()

    def state(self) -> dict[str, Any]:
        on_cuda = self.device.type == "cuda"
        return {
            "steps": self.steps,
            "loss": self.loss,
            "random": torch.cuda.get_rng_state() if on_cuda else torch.get_rng_state(),
            **{name: part.state_dict() for name, part in self._parts().items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.loss.copy_(state["loss"])
        (torch.cuda if self.device.type == "cuda" else torch).set_rng_state(state["random"])
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, torch.nn.Module | torch.optim.Optimizer]:
        return {
            "models": self.models,
            "average": self.average,
            "tables": self.tables,
            "dense": self.dense,
        }

    def _next_facts(self) -> Tensor:
        facts, batch = self.sampler.facts, self.recipe.batch
        epoch, place = divmod(self.steps, facts // batch)
        if self._shuffled[0] != epoch:
            generator = torch.Generator(self.device).manual_seed(self.seed + 1_000_003 * epoch)
            self._shuffled = epoch, torch.randperm(facts, generator=generator, device=self.device)
        return self._shuffled[1][place * batch : (place + 1) * batch]

    def _descend(self) -> None:
        mixed = has_fast_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, mixed, cache_enabled=False):
            loss = self.objective(self._batch)
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser in (self.tables, self.dense):
            optimiser.step()
            optimiser.zero_grad()
        self.loss.lerp_(loss.detach(), 0.05)

    def _step_on_cuda(self) -> None:
        """A step has fixed shapes and never waits for the host, so it replays as one graph."""
        if self._eager_left:
            self._eager_left -= 1
            side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self._descend()
            torch.cuda.current_stream().wait_stream(side)
            return
        if self._replay is None:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                self._descend()
            self._replay = graph.replay
        self._replay()

    @torch.no_grad()
    def _update_average(self) -> None:
        gap = AVERAGE_EVERY if self.steps >= AVERAGE_EVERY else 1
        weight = min(1.0, gap / (AVERAGE_OVER * (self.steps + self.head_start)))
        current = self.models.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(current[name], weight)

"""Takes training steps, and keeps a running average of the weights.

In the fast recipe the rate is constant and the average does the work of a decaying schedule. So
a run is good whenever the budget stops it, and step n is the same whatever the budget was.
"""

import copy
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from kgbrain_model.graph.vocabulary import both_ways
from kgbrain_model.words.table import Words
from kgbrain_training.data.training_set import TrainingSet
from kgbrain_training.devices import mixed_precision
from kgbrain_training.embeddings.cuda_graph import Replay
from kgbrain_training.embeddings.distributed import ALONE, World
from kgbrain_training.embeddings.loss import ComplExLoss, SampledSoftmax
from kgbrain_training.embeddings.models import Models, encode_all
from kgbrain_training.embeddings.optimiser import RowAdagrad
from kgbrain_training.embeddings.paper_loss import PaperLoss
from kgbrain_training.embeddings.sampling import StructureSampler
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.muon import Muon
from kgbrain_training.recipe import Recipe

AVERAGE_EVERY = 16  # batches
AVERAGE_OVER = 0.1  # of the steps so far
ENOUGH_COMPLEX_EPOCHS = 80  # in a preset's opening, for ComplEx to rest while the decoder trains
NARROWEST_MATRIX = 64  # that Muon trains


class Trainer:
    def __init__(
        self,
        training_set: TrainingSet,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        world: World = ALONE,
        words: Words | None = None,
    ) -> None:
        self.recipe, self.seed, self.device, self.world = recipe, seed, device, world
        self.steps = 0
        self.head_start = 0  # steps that a warm start's ancestors took
        self.models = Models(recipe, training_set.size).to(device)
        vectors = torch.empty(0)
        if words and (reader := self.models.network.reader) is not None:
            vectors = torch.from_numpy(words.vectors(slice(training_set.size.entities))).to(device)
            reader.start_from(vectors)
        self.average = copy.deepcopy(self.models).eval().requires_grad_(False)
        self.models.network.words = self.average.network.words = vectors
        edges = torch.from_numpy(both_ways(training_set.train)).to(device)
        network, complex_model, size = self.models.network, self.models.complex, training_set.size
        self.sampler = StructureSampler(edges, size.entities, size.relations, network.encoder.parts)
        self._denied = torch.from_numpy(training_set.denied).to(device)
        self._entity_tables = network.entities, complex_model.entities
        if not recipe.stages:
            # The encoder starts from ComplEx's embeddings, as KBGAT does from TransE's.
            # Trained through the network too, they memorise the graph and rank worse.
            network.entities.requires_grad_(False).data = complex_model.entities.data
        self.tables = RowAdagrad(complex_model.parameters(), recipe.complex_rate)
        self.loss = torch.zeros((), device=device)  # a running mean, which a NaN never leaves
        self._batches = edges.new_zeros(recipe.complex_batches, recipe.batch, dtype=torch.long)
        self._shuffled = (-1, self._batches)
        self._average_every = math.ceil(AVERAGE_EVERY / recipe.complex_batches)
        self._complex_loss = ComplExLoss(self.models, recipe, self.sampler, self._denied)
        self._loss_of: Callable[[Tensor], Tensor] | None = None
        self.follow(Schedule.of(recipe.stages, 1))

    @property
    def in_opening(self) -> bool:
        """Whether the decoder has yet to train."""
        return self.steps < sum(self.schedule.opening)

    def follow(self, schedule: Schedule) -> None:
        """Take up the stage that `schedule` gives for the next step, with a new optimiser."""
        self.schedule, recipe, network = schedule, self.recipe, self.models.network
        self.stage, _ = schedule.place(self.steps)
        common = self.models, recipe, self.sampler, self._denied
        where: dict[str, Any] = {"fused": True, "capturable": self.device.type == "cuda"}
        layers = (one for part in network.children() for one in part.parameters())
        matrices = [one for one in layers if recipe.matrix_rate and _is_wide_matrix(one)]
        self.matrices = Muon(matrices, recipe.matrix_rate, recipe.weight_decay)
        self.dense: torch.optim.Optimizer
        if recipe.stages:
            stage = recipe.stages[self.stage]
            epochs = sum(schedule.opening[: self.stage]) * recipe.batch / self.sampler.facts
            complex_rests = not self.in_opening and epochs >= ENOUGH_COMPLEX_EPOCHS
            self.loss_function: SampledSoftmax = PaperLoss(*common, stage, complex_rests)
            self.dense = torch.optim.Adam(
                network.parameters(), stage.rate, weight_decay=stage.weight_decay, **where
            )
        else:
            loss = ComplExLoss if recipe.architecture.is_left_out else SampledSoftmax
            self.loss_function = loss(*common)
            others = {network.entities, *matrices}
            self.dense = torch.optim.AdamW(
                [weights for weights in network.parameters() if weights not in others],
                recipe.rate,
                (0.9, 0.99),
                weight_decay=recipe.weight_decay,
                **where,
            )
        if schedule.opening and not self.in_opening:
            network.hops = self.average.network.hops = 0
        self._replay = Replay(self._descend)

    @torch.no_grad()
    def hand_over(self) -> None:
        """End the opening: the encoder's output becomes the tables that the decoder trains."""
        network = self.models.network
        entities, relations = encode_all(network.eval(), self.sampler, self.recipe.full_fan_out)
        network.train().entities.copy_(entities)
        network.relations.copy_(relations)
        network.hops = self.average.network.hops = 0
        self.average.network.load_state_dict(network.state_dict())

    def step(self) -> None:
        for at, batch in enumerate(self._batches):
            batch.copy_(self._facts_of(self.steps * len(self._batches) + at))
        if not self.world.is_main:  # its random state is then never saved or sent
            self._random().manual_seed(hash((self.seed, self.world.rank, self.steps)) % 2**32)
        if self.device.type == "cuda" and self.world.size == 1:
            self._replay()
        else:
            self._descend()
        self.steps += 1
        if self.steps % self._average_every == 0 or self.steps < self._average_every:
            self._update_average()
        if self.stage < len(self.schedule.opening):
            self._advance_opening()

    def same_random_state(self) -> AbstractContextManager[None]:
        """For work that must not change the steps that follow it."""
        return torch.random.fork_rng([self.device] if self.device.type == "cuda" else [])

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "schedule": tuple(self.schedule),
            "loss": self.loss,
            "random": self._random().get_state(),
            **{name: part.state_dict() for name, part in self._parts().items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.loss.copy_(state["loss"])
        self.follow(Schedule(*state["schedule"]))
        self._random().set_state(state["random"])
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, torch.nn.Module | torch.optim.Optimizer]:
        return {
            "models": self.models,
            "average": self.average,
            "tables": self.tables,
            "matrices": self.matrices,
            "dense": self.dense,
        }

    def _random(self) -> torch.Generator:
        if self.device.type == "cuda":
            return torch.cuda.default_generators[torch.cuda.current_device()]
        return torch.default_generator

    def _advance_opening(self) -> None:
        at, done = self.schedule.place(self.steps)
        if at != self.stage:
            if not self.in_opening:
                self.hand_over()
            self.follow(self.schedule)
        stage, settings = self.recipe.stages[at], self.dense.param_groups[0]
        if (rate := stage.rate / 2 ** int(done * stage.halvings)) != settings["lr"]:
            settings["lr"], self._replay = rate, Replay(self._descend)

    def _facts_of(self, number: int) -> Tensor:
        """This process's batch with that number."""
        facts, batch = self.sampler.facts, self.recipe.batch
        epoch, place = divmod(number * self.world.size + self.world.rank, facts // batch)
        if self._shuffled[0] != epoch:
            generator = torch.Generator(self.device).manual_seed(self.seed + 1_000_003 * epoch)
            self._shuffled = epoch, torch.randperm(facts, generator=generator, device=self.device)
        return self._shuffled[1][place * batch : (place + 1) * batch]

    def _descend(self) -> None:
        if self._loss_of is None:  # at the first step, when every process is there
            tables = set(self._entity_tables)
            shared = [weights for weights in self.models.parameters() if weights not in tables]
            self._loss_of = self.world.synchronised(
                lambda facts: self.loss_function(facts),
                shared,
                some_idle=bool(self.schedule.opening),
            )
        *complex_alone, shared_batch = self._batches
        for facts in complex_alone:
            self._descend_complex(facts)
        with mixed_precision(self.device):
            loss = self._loss_of(shared_batch)
        loss.backward()
        self.world.average_gradients(self._entity_tables)
        for optimiser in (self.tables, self.matrices, self.dense):
            optimiser.step()
            optimiser.zero_grad()
        self.loss.lerp_(loss.detach(), 0.05)

    def _descend_complex(self, facts: Tensor) -> None:
        with mixed_precision(self.device):
            loss = self._complex_loss(facts)
        loss.backward()
        self.world.average_gradients(list(self.models.complex.parameters()))
        self.tables.step()
        self.tables.zero_grad()

    @torch.no_grad()
    def _update_average(self) -> None:
        gap = self._average_every if self.steps >= self._average_every else 1
        weight = min(1.0, gap / (AVERAGE_OVER * (self.steps + self.head_start)))
        current = self.models.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(current[name], weight)


def _is_wide_matrix(weights: Tensor) -> bool:
    return weights.ndim > 1 and min(weights.shape[-2:]) >= NARROWEST_MATRIX

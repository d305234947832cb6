"""From facts to a model folder."""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from kgbrain_model import folder
from kgbrain_model.errors import InputError
from kgbrain_model.facts import Label
from kgbrain_model.features.embeddings import Embeddings
from kgbrain_model.features.featuriser import Trained
from kgbrain_model.folder.manifest import FuserFit, Manifest
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.runtime import Fuser, Scorer
from kgbrain_training import warm_start as warm
from kgbrain_training.clock import Clock
from kgbrain_training.costs import Costs, stage_paces
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.data.training_set import TrainingSet, prepare
from kgbrain_training.devices import choose_device, device_name
from kgbrain_training.embeddings.checkpoint import Checkpoint
from kgbrain_training.embeddings.distributed import Team, joined_team
from kgbrain_training.embeddings.loop import Loop, follow_leader
from kgbrain_training.embeddings.models import encode_all
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.tune_regularisation import piloted
from kgbrain_training.embeddings.validation import Validator
from kgbrain_training.export.onnx_graphs import export_fuser, export_network
from kgbrain_training.fuser.checker_fit import fit_checker
from kgbrain_training.fuser.examples import Source
from kgbrain_training.fuser.fit import Fusing
from kgbrain_training.fuser.plan import Plan
from kgbrain_training.options import Progress, TrainOptions
from kgbrain_training.recipe import Recipe, check_names, default_minutes, recipe_for
from kgbrain_training.report.page import write_report

LEAST_EFFORT = 0.02
PLANNED_SHARE = 0.75  # of the time, in case the stages of a preset run slower than when timed
MARGIN = 1.25  # on the estimated time that the work after the last step needs


def train(
    data: TrainingData,
    out: Path,
    options: TrainOptions,
    *,
    warm_start: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    fuser_effort: float = 1.0,
) -> Manifest:
    """`options.minutes` counts from `started`, a reading of `time.monotonic`, or else from now.

    A `fuser_effort` below 1 leaves more of that time to the network, and changes none of its steps.
    Under `torchrun` every process calls this, and the first one writes `out`.
    """
    minutes = options.minutes or (None if options.steps else default_minutes(len(data.facts)))
    started = started or time.monotonic()
    check_names(options)
    device, out = choose_device(options.device), out.resolve()
    with joined_team(device) as team:
        clock = Clock(started, minutes, on_progress if team.leads else None)
        if team.leads:
            folder.check_replaceable(out)
            out.parent.mkdir(parents=True, exist_ok=True)
        clock.report("counting")
        parent = folder.load_model(warm_start) if warm_start else None
        run = _Run.of(data, options, device, parent)._replace(fuser_effort=fuser_effort)
        if not team.leads:
            return _follow(run, team)
        manifest = _lead(run, team, out, clock)
        team.share(manifest.model_dump_json())
        return manifest


class _Run(NamedTuple):
    options: TrainOptions
    device: torch.device
    labels: Mapping[str, Label]
    training_set: TrainingSet
    recipe: Recipe
    settings: dict[str, Any]  # the recipe, as a manifest holds it
    parent: folder.Model | None
    fuser_effort: float = 1.0

    @classmethod
    def of(
        cls,
        data: TrainingData,
        options: TrainOptions,
        device: torch.device,
        parent: folder.Model | None,
    ) -> "_Run":
        training_set = prepare(data, parent)
        recipe = recipe_for(options, training_set.size)
        if parent and not (warm.fits(parent, _as_json(recipe)) and training_set.can_calibrate):
            return cls.of(data, options, device, None)
        # The trials are made again each time that the graph grows past a power of two.
        if (
            parent
            and len(training_set.record.facts).bit_length() <= parent.manifest.facts.bit_length()
        ):
            recipe = replace(recipe, n3=parent.manifest.recipe["n3"])
        else:
            recipe = piloted(recipe, training_set)
        return cls(options, device, data.labels, training_set, recipe, _as_json(recipe), parent)

    def identity(self) -> str:
        parent = self.parent and self.parent.manifest.id
        seed, device = self.options.seed, self.device.type
        return json.dumps([self.training_set.fingerprint(), self.settings, seed, device, parent])

    def plan(self, steps: int) -> Plan:
        effort = max(min(steps / self.recipe.full_steps, self.fuser_effort), LEAST_EFFORT)
        return Plan.of(self.training_set, effort, self.parent is not None)


def _as_json(recipe: Recipe) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(json.dumps(asdict(recipe)))
    return settings


def _follow(run: _Run, team: Team) -> Manifest:
    trainer = Trainer(run.training_set, run.recipe, run.options.seed, run.device, team)
    identity, state = team.share()
    if identity != run.identity():
        raise InputError(f"process {team.rank} has other facts or settings than the first one")
    trainer.restore(state)
    follow_leader(trainer)
    return Manifest.model_validate_json(team.share())


def _lead(run: _Run, team: Team, out: Path, clock: Clock) -> Manifest:
    options, training_set, size = run.options, run.training_set, run.training_set.size
    torch.manual_seed(options.seed)
    fusing = Fusing(training_set, options.seed, run.device, clock)
    trainer = Trainer(training_set, run.recipe, options.seed, run.device, team)
    if run.parent:
        warm.warm_start(trainer, fusing.fuser, training_set, run.parent)
    costs, validator = Costs.of(trainer), Validator(training_set)
    ranking = 5e-5 + 1.5e-8 * size.entities
    validation = costs.encoding + (costs.question + ranking) * len(validator.questions)

    def reserve(steps: int) -> float:
        plan = run.plan(steps)
        decoding = costs.question * (2 * plan.held_out + 10 * plan.checked)
        writing = 3.0 + max(4e-5 * size.entities, costs.encoding) + 2e-6 * size.facts
        return MARGIN * (plan.seconds(fusing.pace) + decoding + writing)

    def seconds_for(steps: int) -> float:
        validations = 2 + steps // run.recipe.validate_every
        return PLANNED_SHARE * (clock.left - reserve(steps) - validations * validation)

    checkpoint = Checkpoint(out, run.identity())
    loop = Loop(trainer, validator, checkpoint, clock, validation)
    if not (options.resume and loop.resume()) and trainer.in_opening:
        stages = run.recipe.stages
        trainer.follow(
            Schedule.of(stages, options.steps)
            if options.steps
            else Schedule.within(stages, stage_paces(trainer, training_set), seconds_for)
        )
    team.share([run.identity(), trainer.state()])
    loop.run(options.steps, reserve)

    clock.report("export", reserve(trainer.steps) / MARGIN)
    manifest = _write(run, out, loop, fusing)
    checkpoint.discard()
    clock.report("done", 0)
    return manifest


def _write(run: _Run, out: Path, loop: Loop, fusing: Fusing) -> Manifest:
    options, device, labels, training_set, recipe, settings, parent, _ = run
    trainer, clock = loop.trainer, loop.clock
    torch.manual_seed(options.seed)
    network, bilinear = trainer.average.network, trainer.average.bilinear
    plan = run.plan(trainer.steps)
    with folder.staged(out) as draft:
        encoded = encode_all(network, trainer.sampler, recipe.full_fan_out)
        export_network(draft, network.decoder, *encoded, bilinear)
        embeddings = Embeddings.of(
            *(table.cpu().numpy() for table in (bilinear.entities, bilinear.relations))
        )
        memory = Graph(training_set.record.memorised, training_set.size.entities)
        served = Source(
            training_set.graph, fusing.statistics, Trained(Scorer(draft), embeddings, memory)
        )
        if parent and warm.has_better_fuser(parent, training_set, plan.held_out):
            fitted, quality = parent.manifest.fuser, parent.manifest.quality
        else:
            fitted = FuserFit(facts=training_set.size.facts, questions=plan.held_out)
            quality = fusing.fit(served, plan)
        sample = fusing.sample.take(fusing.sample.everything()[:8])
        export_fuser(draft, fusing.fuser, sample.features, sample.mask == 0, sample.relation)
        clock.report("check")
        checker = fit_checker(training_set, served, Fuser(draft), plan.checked, fusing.rng)
        weights = {
            name: tensor.cpu().numpy()
            for name, tensor in warm.kept_weights(trainer, fusing.fuser).items()
        }
        folder.write_parts(
            draft,
            training_set.vocabulary,
            labels,
            training_set.record,
            fusing.statistics,
            checker,
            weights,
        )
        manifest = Manifest(
            id=time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + secrets.token_hex(3),
            created_at=time.time(),
            parent=parent.manifest.id if parent else None,
            options=options.model_dump(mode="json"),
            recipe=settings,
            steps=trainer.steps,
            seconds=round(clock.elapsed, 1),
            device=device_name(device) + (f" × {size}" if (size := trainer.team.size) > 1 else ""),
            entities=training_set.size.entities,
            relations=training_set.size.relations // 2,
            facts=len(training_set.record.facts),
            fuser=fitted,
            quality=quality | {f"{name}_mrr": mrr for name, (mrr, _) in loop.best.items()},
            curve=loop.curve,
        )
        rules = fusing.statistics.rules
        write_report(draft, manifest, fusing.held_out, rules, training_set.vocabulary, labels)
        return folder.seal(draft, manifest)

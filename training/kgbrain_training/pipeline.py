"""From facts to a model folder."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch

from kgbrain_model import folder
from kgbrain_model.evidence.opinions import Embeddings
from kgbrain_model.featuriser import Trained
from kgbrain_model.graph import Graph
from kgbrain_model.manifest import Manifest
from kgbrain_model.runtime import Fuser, Scorer
from kgbrain_training import warm_start as warm
from kgbrain_training.checker_fit import fit_checker
from kgbrain_training.checkpoint import Checkpoint
from kgbrain_training.clock import Clock
from kgbrain_training.data import TrainingData
from kgbrain_training.devices import choose_device, device_name
from kgbrain_training.examples import Source
from kgbrain_training.export import export_fuser, export_network
from kgbrain_training.fusing import Fusing, Plan
from kgbrain_training.learner import Learner
from kgbrain_training.loop import Loop
from kgbrain_training.models import encode_all
from kgbrain_training.options import Progress, TrainOptions
from kgbrain_training.problem import pose
from kgbrain_training.recipe import check_names, default_minutes, recipe_for
from kgbrain_training.validation import Validator

LEAST_EFFORT = 0.02
MARGIN = 1.25  # on the estimated time that the work after the last step needs


def train(
    data: TrainingData,
    out: Path,
    options: TrainOptions,
    *,
    warm_start: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
) -> Manifest:
    """`options.minutes` counts from `started`, a reading of `time.monotonic`, or else from now."""
    minutes = options.minutes or (None if options.steps else default_minutes(len(data.facts)))
    clock = Clock(started or time.monotonic(), minutes, on_progress)
    check_names(options)
    device, out = choose_device(options.device), out.resolve()
    folder.check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    clock.report("counting")

    parent = folder.load_model(warm_start) if warm_start else None
    problem = pose(data, parent)
    recipe = recipe_for(options, problem.size, device.type == "cuda")
    settings = json.loads(json.dumps(asdict(recipe)))
    if parent and not warm.fits(parent, settings):
        return train(data, out, options, on_progress=on_progress, started=clock.started)
    torch.manual_seed(options.seed)
    fusing = Fusing(problem, options.seed, device, clock)
    learner = Learner(problem, recipe, options.seed, device)
    if parent:
        warm.warm_start(learner, fusing.fuser, problem, parent)

    def effort(steps: int) -> float:
        return min(max(steps / recipe.full_steps, LEAST_EFFORT), 1.0)

    def reserve(steps: int) -> float:
        writing = 3.0 + 4e-5 * problem.size.entities + 2e-6 * problem.size.facts
        return MARGIN * (fusing.seconds(effort(steps)) + writing)

    run = [
        problem.fingerprint(),
        settings,
        options.seed,
        device.type,
        parent and parent.manifest.id,
    ]
    checkpoint = Checkpoint(out, json.dumps(run))
    loop = Loop(learner, Validator(problem), checkpoint, clock)
    if options.resume:
        loop.resume()
    loop.run(options.steps, reserve)

    clock.report("export", reserve(learner.steps) / MARGIN)
    torch.manual_seed(options.seed)
    network, bilinear = learner.average.network, learner.average.bilinear
    plan = Plan.of(problem, effort(learner.steps))
    with folder.staged(out) as draft:
        encoded = encode_all(network, learner.sampler, recipe.full_fan_out)
        export_network(draft, network.decoder, *encoded, bilinear)
        embeddings = Embeddings.of(
            *(table.cpu().numpy() for table in (bilinear.entities, bilinear.relations))
        )
        memory = Graph(problem.record.memorised, problem.size.entities)
        served = Source(
            problem.graph, fusing.statistics, Trained(Scorer(draft), embeddings, memory)
        )
        quality = fusing.fit(served, plan)
        sample = fusing.sample.take(fusing.sample.everything()[:8])
        export_fuser(draft, fusing.fuser, sample.features, sample.mask == 0, sample.relation)
        clock.report("check")
        checker = fit_checker(problem, served, Fuser(draft), plan.checked, fusing.rng)
        weights = {
            name: tensor.cpu().numpy()
            for name, tensor in warm.kept_weights(learner, fusing.fuser).items()
        }
        folder.write_parts(
            draft,
            problem.vocabulary,
            data.labels,
            problem.record,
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
            steps=learner.steps,
            seconds=round(clock.elapsed, 1),
            device=device_name(device),
            entities=problem.size.entities,
            relations=problem.size.relations // 2,
            facts=len(problem.record.facts),
            quality=quality | {f"{name}_mrr": mrr for name, (mrr, _) in loop.best.items()},
            curve=loop.curve,
        )
        manifest = folder.seal(draft, manifest)
    checkpoint.discard()
    clock.report("done", 0)
    return manifest

"""From facts to a model folder."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from kgbrain_model import folder
from kgbrain_model.errors import InputError
from kgbrain_model.folder.manifest import Manifest
from kgbrain_model.words import files
from kgbrain_training import devices
from kgbrain_training.budget import Budget
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.embeddings.checkpoint import Checkpoint
from kgbrain_training.embeddings.distributed import World, joined_world
from kgbrain_training.embeddings.loop import Loop, follow_main
from kgbrain_training.embeddings.validation import Validator
from kgbrain_training.finishing import Finishing
from kgbrain_training.fuser.fit import FuserTrainer
from kgbrain_training.options import Progress, TrainOptions
from kgbrain_training.recipe import check_names, default_minutes
from kgbrain_training.run import TrainingRun
from kgbrain_training.warm_start import start_from

log = logging.getLogger(__name__)


def train(
    data: TrainingData,
    out: Path,
    options: TrainOptions,
    *,
    warm_start: Path | None = None,
    earlier: Path | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    fuser_effort: float = 1.0,
) -> Manifest:
    """`options.minutes` counts from `started`, a reading of `time.monotonic`, or else from now.

    An `earlier` model lends its text model and word vectors, as a `warm_start` does.
    A `fuser_effort` below 1 leaves more of that time to the network, and changes none of its steps.
    Under `torchrun` every process calls this, and the first one writes `out`.
    """
    minutes = options.minutes or (None if options.steps else default_minutes(len(data.facts)))
    budget = Budget(minutes, started, on_progress)
    check_names(options)
    options = options.model_copy(update={"text_model": files.chosen(options.text_model)})
    device, out = devices.choose_device(options.device), out.resolve()
    devices.keep_freed_memory()
    with joined_world(device) as world, devices.threads_for(len(data.facts)):
        if world.is_main:
            folder.check_replaceable(out)
            out.parent.mkdir(parents=True, exist_ok=True)
            budget.report("counting")
        models = (folder.load_model(path) if path else None for path in (warm_start, earlier))
        run = replace(TrainingRun.of(data, options, device, *models), fuser_effort=fuser_effort)
        if not world.is_main:
            return _follow(run, world)
        manifest = _train_where_possible(run, world, out, budget)
        world.broadcast(manifest.model_dump_json())
    if minutes and manifest.seconds > 60 * minutes:
        log.warning(
            "the run took %.0f s, over its budget of %.0f s: the machine is busy, or the budget "
            "is too short to train on this graph",
            manifest.seconds,
            60 * minutes,
        )
    return manifest


def _train_where_possible(run: TrainingRun, world: World, out: Path, budget: Budget) -> Manifest:
    """With `--device auto`, a lone process that the GPU fails starts again on the CPU."""
    if run.device.type == "cuda":
        try:
            with devices.catching_gpu_errors():
                return _train(run, world, out, budget)
        except devices.GpuError as error:
            devices.fall_back_to_cpu(run.options.device if world.size == 1 else "cuda", error)
        torch.cuda.empty_cache()
        budget.forget_paces()
        afresh = run.options.model_copy(update={"resume": False})
        run = replace(run, device=devices.CPU, options=afresh)
    return _train(run, world, out, budget)


def _train(run: TrainingRun, world: World, out: Path, budget: Budget) -> Manifest:
    options, training_set = run.options, run.training_set
    torch.manual_seed(options.seed)
    fuser_trainer = FuserTrainer(training_set, options.seed, run.device, budget)
    trainer = run.make_trainer(world)
    if run.parent:
        start_from(run.parent, trainer, fuser_trainer.fuser, training_set)
    finishing = Finishing(run, trainer, fuser_trainer, budget, out)
    validator, checkpoint = Validator(training_set), Checkpoint(out, run.identity())
    loop = Loop(trainer, validator, checkpoint, budget, options.steps, finishing.work)
    resumed = options.resume and loop.resume()

    # The steps must leave time for what follows them. That is timed now, if there is any to share.
    if budget.is_limited and budget.affords(finishing.work(run.recipe.fewest_steps)):
        with trainer.same_random_state():
            finishing.rehearse()
            with budget.measure("validation"):
                validator(trainer)
    if trainer.in_opening and not resumed:
        loop.choose_schedule(run.make_trainer)
    world.broadcast([run.identity(), trainer.state()])
    loop.run()

    manifest = finishing.write(loop.history)
    checkpoint.discard()
    budget.expect({})
    budget.report("done")
    return manifest


def _follow(run: TrainingRun, world: World) -> Manifest:
    trainer = run.make_trainer(world)
    identity, state = world.broadcast()
    if identity != run.identity():
        raise InputError(f"process {world.rank} has other facts or settings than the first one")
    trainer.restore(state)
    follow_main(trainer)
    return Manifest.model_validate_json(world.broadcast())

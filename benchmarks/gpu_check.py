"""Checks training on a GPU. Each part prints lines of JSON, and fits in ten minutes.

parity    every network and preset gives the same scores and gradients on the CPU and the GPU,
          and learns as well when its steps are replayed as a CUDA graph
default   the default recipe, timed and scored
lsa-gat-paper, gi-kbgat-paper    a paper's preset, timed and scored
"""

import copy
import json
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.runs import Bench, Run
from kgbrain_model.errors import KgbrainError
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.encoders import ENCODERS
from kgbrain_training.data.folder import read_training_data
from kgbrain_training.data.training_set import TrainingSet, prepare
from kgbrain_training.devices import choose_device
from kgbrain_training.embeddings.models import encode
from kgbrain_training.embeddings.schedule import Schedule
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.embeddings.validation import Validator
from kgbrain_training.options import TrainOptions
from kgbrain_training.presets import PAPERS
from kgbrain_training.recipe import recipe_for

CPU = torch.device("cpu")
MOST_ERROR = 2e-3  # relative, in single precision
MOST_MRR_LOSS = 0.1  # the devices draw different random numbers, and the runs are short
QUESTIONS = 32
DEFAULT_MINUTES, PAPER_MINUTES = 1.0, 5.0


def variants() -> Iterator[dict[str, str]]:
    yield from ({"encoder": name} for name in ENCODERS)
    yield from ({"decoder": name} for name in DECODERS)
    yield from ({"preset": name} for name in PAPERS)


def trained(training_set: TrainingSet, options: TrainOptions, device: torch.device) -> Trainer:
    assert options.steps
    torch.manual_seed(0)
    trainer = Trainer(training_set, recipe_for(options, training_set.size), 0, device)
    trainer.follow(Schedule.of(trainer.recipe.stages, options.steps))
    for _ in range(options.steps):
        trainer.step()
    return trainer


def scores_and_gradient(weights: Trainer, on: Trainer) -> list[torch.Tensor]:
    """Of one trainer's network, on the other's device, with no dropout and no sampling."""
    network = copy.deepcopy(weights.average.network).to(on.device).requires_grad_()
    network.hops = on.recipe.architecture.layers
    entities, relations = encode(network, on.sampler, on.sampler.all_entities, on.recipe.fan_out)
    subjects, asked = on.sampler.source[:QUESTIONS], on.sampler.relation[:QUESTIONS]
    scores = network.decoder(entities[subjects], relations[asked], entities)
    scores.logsumexp(1).sum().backward()
    parts = [one.grad.to_dense().flatten() for one in network.parameters() if one.grad is not None]
    return [scores.detach().cpu(), torch.cat(parts).cpu()]


def parity(given: Namespace, device: torch.device) -> bool:
    torch.backends.cudnn.allow_tf32 = False
    training_set = prepare(read_training_data(given.data_root / (given.data or "umls")), None)
    validate, passed = Validator(training_set), True
    for variant in variants():
        options = TrainOptions.given(steps=given.steps or 100, **variant)
        here, there = (trained(training_set, options, one) for one in (CPU, device))
        pairs = zip(*(scores_and_gradient(here, on) for on in (here, there)), strict=True)
        errors = [float((one - other).norm() / one.norm()) for one, other in pairs]
        mrr = [validate(one)["network"] for one in (here, there)]
        same = all(error < MOST_ERROR for error in errors) and mrr[1] > mrr[0] - MOST_MRR_LOSS
        line = {"score_error": errors[0], "gradient_error": errors[1], "cpu_and_device_mrr": mrr}
        print(json.dumps({**variant, **line, "passed": same}), flush=True)
        passed &= same
    return passed


def timed(given: Namespace) -> bool:
    is_paper = given.part in PAPERS
    options = TrainOptions.given(
        preset=given.part if is_paper else None,
        decoder=given.decoder,
        minutes=given.minutes or (PAPER_MINUTES if is_paper else DEFAULT_MINUTES),
        steps=given.steps,
        device=given.device,
    )
    # The papers' decoders are wide, and ranking runs on the CPU.
    run = Run(given.data or "fb15k-237", options, given.test_facts or (500 if is_paper else None))
    result = Bench(given.data_root, given.out).results([run]).get(run)
    if result:
        print(json.dumps({key: one for key, one in result.items() if key != "curve"}))
    return result is not None


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    option = parser.add_argument
    option("part", choices=["parity", "default", *PAPERS])
    option("--data-root", type=Path, default="data", help="holds a folder for each data set")
    option("--data", help="umls for parity, else fb15k-237")
    option("--out", type=Path, default="runs/gpu-check", help="finished runs here are reused")
    option("--minutes", type=float, help="1 for the default recipe, 5 for a preset")
    option("--steps", type=int, help="100 for parity")
    option("--decoder", help="in place of the preset's")
    option("--test-facts", type=int, help="score a sample: 500 for a preset, else all")
    option("--device", default="cuda", choices=["cuda", "cpu"], help="cpu tries this script")
    given = parser.parse_args()
    try:
        device = choose_device(given.device)
        passed = parity(given, device) if given.part == "parity" else timed(given)
    except KgbrainError as error:
        raise SystemExit(str(error)) from None
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()

"""`kgbrain train` under torchrun, with two gloo ranks on loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from kgbrain_model.folder import load_model
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from kgbrain_training.recipe import PRESETS
from tests.graphs import homes, write_tsv
from tests.service.processes import environment, free_port

FACTS = homes(objects=200)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}


def torchrun(*arguments):
    command = [
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"),
        *("--master-addr", "127.0.0.1", "--master-port", str(free_port()), "-m", *arguments),
    ]
    root, variables = Path(__file__).parents[3], environment(LOOPBACK)
    done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def two_ranks(tmp_path):
    def run(*options):
        facts, out = tmp_path / "facts.tsv", tmp_path / "model"
        write_tsv(facts, FACTS)
        printed = torchrun("kgbrain", "train", facts, "--out", out, "--device", "cpu", *options)
        assert len(printed.splitlines()) == 1
        assert sorted(tmp_path.iterdir()) == [facts, out]
        return load_model(out).manifest

    return run


def test_ranks_take_different_batches_and_keep_the_same_weights():
    printed = torchrun("tests.training.embeddings.in_step")
    assert [printed.count(preset) for preset in PRESETS] == [2] * len(PRESETS)


def test_two_ranks_are_as_good_as_one(two_ranks, tmp_path):
    both = two_ranks("--steps", "150")
    alone = train(TrainingData(FACTS), tmp_path / "alone", TrainOptions(steps=150, device="cpu"))
    assert (both.device, both.steps) == ("cpu × 2", 150)
    for figure in ("network_mrr", "complex_mrr", "valid_mrr"):
        assert both.quality[figure] > alone.quality[figure] - 0.05


def test_the_first_ranks_budget_stops_both(two_ranks):
    both = two_ranks("--minutes", "0.2")
    assert both.steps >= 1
    assert both.curve[-1]["step"] == both.steps

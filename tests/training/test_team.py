"""`kgbrain train` under torchrun, with two gloo ranks on loopback."""

import subprocess
import sys

import pytest

from kgbrain_model.folder import load_model
from kgbrain_training.data import TrainingData
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train
from tests.graphs import homes, write_tsv
from tests.service.processes import environment, free_port

FACTS = homes(objects=200)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}


@pytest.fixture
def two_ranks(tmp_path):
    def run(*options):
        write_tsv(tmp_path / "facts.tsv", FACTS)
        command = [
            *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"),
            *("--master-addr", "127.0.0.1", "--master-port", str(free_port())),
            *("-m", "kgbrain", "train", "facts.tsv", "--out", "team", "--device", "cpu", *options),
        ]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment(LOOPBACK), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert len(done.stdout.splitlines()) == 1
        assert sorted(path.name for path in tmp_path.iterdir()) == ["facts.tsv", "team"]
        return load_model(tmp_path / "team").manifest

    return run


def test_two_ranks_are_as_good_as_one(two_ranks, tmp_path):
    team = two_ranks("--steps", "150")
    alone = train(TrainingData(FACTS), tmp_path / "alone", TrainOptions(steps=150, device="cpu"))
    assert (team.device, team.steps) == ("cpu × 2", 150)
    assert team.curve[0]["loss"] != alone.curve[0]["loss"]
    for figure in ("network_mrr", "bilinear_mrr", "valid_mrr"):
        assert team.quality[figure] > alone.quality[figure] - 0.05


def test_the_first_ranks_clock_takes_both_through_a_presets_stages(two_ranks):
    team = two_ranks("--preset", "gi-kbgat-paper", "--minutes", "0.3")
    assert team.steps >= 1
    assert team.curve[-1]["step"] == team.steps

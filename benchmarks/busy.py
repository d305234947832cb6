"""How much slower training is beside twice as many busy processes as there are cores.

A fair share of the machine makes it three times slower at most. Run this on a quiet machine.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.speed.timing import run
from kgbrain.demo import DEMO_DATA
from kgbrain_model.threads import cores

SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """They also end if this process is killed."""
    processes = [subprocess.Popen([sys.executable, "-c", SPIN]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def main(data: Annotated[Path, typer.Argument()] = DEMO_DATA, steps: int = 500) -> None:
    """Times `kgbrain train DATA --steps STEPS` twice."""
    with TemporaryDirectory() as folder:
        out = Path(folder, "model")
        run("train", DEMO_DATA, "--out", out, "--steps", 1)  # compiles the kernels
        quiet = run("train", data, "--out", out, "--steps", steps).seconds
        with busy_processes(2 * cores()):
            busy = run("train", data, "--out", out, "--steps", steps).seconds
    figures = {"cores": cores(), "quiet, s": quiet, "busy, s": busy, "slower": busy / quiet}
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))


if __name__ == "__main__":
    typer.run(main)

"""Runs the shell examples of a page of the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.service.processes import environment

ROOT = Path(__file__).parents[2]


def shell_blocks(page: str) -> list[str]:
    return re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text())


def run_block(block: str, url: str, folder: Path, env=None) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", block.replace("http://127.0.0.1:8000", url)],
        cwd=folder,
        env=environment({**(env or {}), "PATH": path, "no_proxy": "127.0.0.1"}),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, f"{block}\n{run.stdout}\n{run.stderr}"
    return run.stdout

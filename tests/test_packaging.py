import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs import homes, write_tsv

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, target):
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-compile",
        "--target",
        target,
        source,
    )
    return {file.relative_to(target) for file in target.rglob("*") if "dist-info" not in str(file)}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_wheel_and_a_git_url_install_the_same_files_and_run_outside_the_checkout(tmp_path):
    clone, site = tmp_path / "clone", tmp_path / "site"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    assert install(wheel, site) == install(f"git+{clone.as_uri()}", tmp_path / "from-git")

    write_tsv(tmp_path / "facts.tsv", homes())
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import kgbrain; print(kgbrain.__file__)", **outside).startswith(str(site))
    command = site / "bin" / "kgbrain"
    python(command, "train", "facts.tsv", "--out", "model", "--steps", "20", **outside)
    assert "room" in python(command, "complete", "model", "thing1", "found_in", "?", **outside)
    assert (site / "kgbrain" / "console" / "index.html").exists()

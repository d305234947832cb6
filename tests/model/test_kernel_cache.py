"""Root may write anywhere, so these tests make the calls that write fail instead."""

import errno
import importlib.util
import sys
import tempfile

import pytest
from numba.core import caching

SOURCE = """
from kgbrain_model.arrays import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Makes the kernel as a new process would."""
    (source := tmp_path / "kernels.py").write_text(SOURCE)
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))

    def make():
        spec = importlib.util.spec_from_file_location("kernels", source)
        monkeypatch.setitem(sys.modules, "kernels", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.double

    return make


def refuse_writes(monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, "refused")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    if code == errno.EROFS:
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_kernel_runs_where_nothing_can_be_written(fresh_kernel, monkeypatch, tmp_path, code):
    refuse_writes(monkeypatch, code)
    assert fresh_kernel()(21) == 42
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_read_only_installation_uses_what_was_compiled_in_it(fresh_kernel, monkeypatch):
    fresh_kernel()(1)
    refuse_writes(monkeypatch, errno.EROFS)
    double = fresh_kernel()
    assert double(21) == 42
    assert (len(double.stats.cache_hits), len(double.stats.cache_misses)) == (1, 0)

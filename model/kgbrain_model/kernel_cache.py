"""numba's cache of compiled kernels, made to bear a full or read-only disk.

numba refuses to define a cached function if it can write neither beside the source nor under HOME,
and fails the call whose kernel it cannot save.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator


class _ReadOnlyLocator(InTreeCacheLocator):
    """The last resort. It finds what was compiled when the package was installed."""

    def ensure_cache_path(self) -> None:
        pass


class _Locating(CompileResultCacheImpl):
    _locator_classes = [*CompileResultCacheImpl._locator_classes, _ReadOnlyLocator]  # noqa: RUF012


class KernelCache(FunctionCache):
    _impl_class = _Locating

    @contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        """numba reads and saves within this. A kernel that it could not read is compiled."""
        with suppress(OSError):
            yield

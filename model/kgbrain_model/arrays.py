"""Array types, and the one way that loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
SmallInts = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

# In a kernel, `int` leaves a 32-bit number as it is, and each width would be compiled apart.
as_id = cast(Callable[[Any], int], np.int64)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_compile = partial(numba.njit, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile with numba, once per installation. The result runs without the GIL."""
    return cast(Callable[Arguments, Result], _compile()(function))


def vector_kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return cast(Callable[Arguments, Result], _compile(fastmath={"reassoc", "contract"})(function))

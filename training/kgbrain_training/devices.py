"""Where training runs."""

import ctypes
import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn import functional

from kgbrain_model.errors import TrainingError

CPU = torch.device("cpu")
FEWEST_FACTS_FOR_THREADS = 3000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as in malloc.h

log = logging.getLogger(__name__)


class GpuError(TrainingError):
    """The GPU is there, but cannot do the work."""


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU if it works. torch calls a card available that is too old for its build."""
    if name == "cpu" or (name == "auto" and not _has_card()):
        return CPU
    if not _has_card():
        raise TrainingError("the device is cuda, but torch finds no CUDA device here")
    try:
        _try_out(torch.device("cuda"))
    except RuntimeError as error:
        fall_back_to_cpu(name, GpuError(_first_line(error)))
        return CPU
    return torch.device("cuda")


def fall_back_to_cpu(name: str, error: GpuError) -> None:
    """Warn that the CPU takes over, or fail if the device was not `auto`."""
    if name != "auto":
        raise TrainingError(f"the GPU cannot train this, though --device cpu can: {error}")
    log.warning("training on the CPU, since the GPU cannot: %s", error)


@contextmanager
def catching_gpu_errors() -> Iterator[None]:
    """Raises `GpuError` if the GPU runs out of memory, or one of its libraries fails."""
    try:
        yield
    except RuntimeError as error:
        # cuBLAS and cuDNN report their own lack of memory as a plain RuntimeError.
        names_cuda = any(word in str(error).upper() for word in ("CUDA", "CUBLAS", "CUDNN"))
        if not (isinstance(error, torch.OutOfMemoryError) or names_cuda):
            raise
        raise GpuError(_first_line(error)) from None


@contextmanager
def threads_for(facts: int) -> Iterator[None]:
    """A small graph's tensors are too small to share, so more threads would only wait."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if facts >= FEWEST_FACTS_FOR_THREADS else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def keep_freed_memory() -> None:
    """glibc would give a step's tensors back to the system, and each next step fault them in."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 512 << 20)


def mixed_precision(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16, where the hardware makes that quicker."""
    if device.type == "cuda":
        quick = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        quick = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, quick, cache_enabled=False)


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def _has_card() -> bool:
    return torch.cuda.is_available()


def _try_out(device: torch.device) -> float:
    """One of torch's own kernels, one of cuBLAS and one of cuDNN."""
    square = torch.ones(1, 8, 8, device=device)
    return float(functional.conv1d(square @ square, square).sum())


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

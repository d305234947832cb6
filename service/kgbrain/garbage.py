"""How a process that holds many facts gets rid of its garbage."""

import ctypes
import gc
import platform


def collect_rarely() -> None:
    """A full collection walks every fact: it would stall a request, and treble an export's time."""
    gc.set_threshold(5000, 10, 1000)


def return_free_memory() -> None:
    """glibc keeps what each thread has freed, so every replaced brain would stay resident."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

"""Memory settings that make the commands and their workers faster."""

import atexit
import ctypes
import gc
import sys
from contextlib import suppress

AFFECTS_RESULTS = False

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """For commands and their workers only, because it cannot be undone.

    glibc hands each large array back to the kernel, and faulting it in again can take half of the time.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def collect_garbage_rarely() -> None:
    """For commands and their workers only. Python can spend seconds on walking libraries' objects."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)

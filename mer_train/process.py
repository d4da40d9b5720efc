"""State that belongs to the whole process. Entry points tune it, and all other code leaves it as it was."""

import ctypes
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

AFFECTS_RESULTS = False

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """For the command and its workers only, because it cannot be undone.

    glibc hands each large array back to the kernel, and faulting it in again can take half of a step's time.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def restoring_state(device: str) -> Iterator[None]:
    """Make `device` torch's current one. Afterwards it, torch's threads and the random generators are as before."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002, which plug-ins draw from
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            # Seeding torch seeds every GPU, but a run on the CPU must not start CUDA only to save their state.
            gpus = range(torch.cuda.device_count() if device != "cpu" or torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(gpus, device_type="cuda"))
            if device != "cpu":
                stack.enter_context(torch.cuda.device(device))
        yield

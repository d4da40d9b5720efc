"""Spread jobs over the GPUs of one machine. Snakemake counts them, but does not say which one a job may use."""

import fcntl
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from mer_cache._shared.nvidia import VISIBLE, installed_cards


def list_gpus() -> list[str]:
    """The GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` names them."""
    if VISIBLE in os.environ:
        return os.environ[VISIBLE].replace(",", " ").split()
    return [card.uuid for card in installed_cards()]


@contextmanager
def using_one_of(gpus: Sequence[str]) -> Iterator[None]:
    """Lock the GPU that the fewest other jobs are using, and hide all others from this process.

    A lock ends with its process, so a killed job gives its GPU back.
    """
    if not gpus:
        yield
        return
    for turn in count():
        for gpu in gpus:
            name = f"mer-prep-{os.getuid()}-gpu-{gpu.replace('/', '-')}-{turn}.lock"
            with Path(tempfile.gettempdir(), name).open("a") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                except OSError:  # on a file system without locks, jobs are spread by chance
                    gpu = gpus[os.getpid() % len(gpus)]
                os.environ[VISIBLE] = gpu
                print(f"Using {VISIBLE}={gpu}", flush=True)
                yield
                return

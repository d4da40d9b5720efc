"""State that belongs to the whole process. Training leaves it as it was."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

AFFECTS_RESULTS = False


@contextmanager
def restoring_state(device: str) -> Iterator[None]:
    """Make `device` torch's current one. Afterwards it, torch's threads and the random generators are as before.

    On a GPU, torch uses its deterministic algorithms meanwhile.
    """
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002, which plug-ins draw from
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            # Seeding torch seeds every GPU, but a run on the CPU must not start CUDA only to save their state.
            gpus = range(torch.cuda.device_count() if device != "cpu" or torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(gpus, device_type="cuda"))
            if device != "cpu":
                from mer_cache._shared.precision import repeatable_training  # which imports torch

                stack.enter_context(torch.cuda.device(device))
                stack.enter_context(repeatable_training())
        yield

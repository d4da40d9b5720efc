"""Where a method runs, and how many folds at once."""

import os
import sys
from importlib.util import find_spec

from mer_train.catalog import find_method
from mer_train.errors import ExperimentError
from mer_train.plugins import is_plugin

MAX_WORKERS = 8  # by default: each holds its own copy of torch


def choose_device(wanted: str, method: str) -> str:
    """`auto` is the GPU when there is one. Only networks use it."""
    if wanted == "cpu" or not find_method(method).network or (is_plugin(method) and not find_spec("torch")):
        return "cpu"
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if wanted == "auto":
        return "cuda" if count else "cpu"
    if int(wanted.partition(":")[2] or 0) >= count:
        raise ExperimentError(f"the device is {wanted}, but torch finds {count or 'no'} GPU. Use auto or cpu.")
    return wanted


def default_workers(device: str) -> int:
    """Snakemake and most clusters pass a job's share of the machine in OMP_NUM_THREADS."""
    if device != "cpu":
        return 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(MAX_WORKERS, (int(share) if share.isdecimal() else cores) or 1)

"""Where a method runs, and how many folds at once."""

import os

from mer_cache._shared.cores import usable_cores

AFFECTS_RESULTS = False

MAX_WORKERS = 8  # by default: each holds its own copy of torch


def choose_device(wanted: str, network: bool) -> str:
    """`auto` is the GPU when there is one. Only networks use it."""
    if wanted == "cpu" or not network:
        return "cpu"
    from mer_cache._shared.devices import torch_device  # which imports torch

    return torch_device(wanted)


def device_name(device: str) -> str:
    """As results record it: `cpu`, or the GPU's model."""
    if device == "cpu":
        return device
    import torch

    return torch.cuda.get_device_name(device)


def default_workers(device: str) -> int:
    """Snakemake and most clusters pass a job's share of the machine in OMP_NUM_THREADS."""
    if device != "cpu":
        return 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(MAX_WORKERS, (int(share) if share.isdecimal() else usable_cores()) or 1)

"""Learned flow estimators, through ptlflow."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import ptlflow
import safetensors.torch
import torch

from mer_cache._shared.devices import torch_device
from mer_cache._shared.precision import full_precision
from mer_cache._shared.weights import loading
from mer_prep.flow.estimator import Estimator, Pair

MIN_SIDE = 128  # RAFT gives NaN below this


def load(method: str, weights: Path, device: str) -> Estimator:
    device = torch_device(device)
    with _isolated("cpu"):
        model = ptlflow.get_model(method)
    with loading(weights, method):
        _restore(model, weights)
    model.to(device).eval()

    @torch.no_grad()
    @full_precision()
    def flow(pair: Pair) -> np.ndarray:
        rgb = torch.from_numpy(np.array([pair[:2]])).to(device).permute(0, 1, 4, 2, 3)
        with _isolated(device):
            flows = model({"images": rgb.flip(2).contiguous() / 255})["flows"]  # ptlflow takes BGR in 0..1
        return flows[0, 0].permute(1, 2, 0).float().cpu().numpy()

    # Pairs are not batched. Some models mix the pairs of a batch, and the others round differently for each size.
    return lambda pairs: [flow(pair) for pair in pairs]


def _restore(model: Any, weights: Path) -> None:
    """As `ptlflow.restore_model`, which puts the file on the first GPU whatever the device is.

    A checkpoint's `train_size` is left out. FlowFormer would cut images into tiles of it, and fail on smaller ones.
    """
    if weights.suffix == ".safetensors":
        model.load_state_dict(safetensors.torch.load_file(weights))
        return
    checkpoint = torch.load(weights, map_location="cpu", weights_only=True)
    stated = checkpoint.get("hyper_parameters", {})
    model.train_avg_length = stated.get("train_avg_length", model.train_avg_length)
    for name, value in stated.get("extra_params", {}).items():
        model.add_extra_param(name, value)
    model.load_state_dict(checkpoint["state_dict"])


@contextmanager
def _isolated(device: str) -> Iterator[None]:
    """Some models put tensors on torch's current GPU, and some draw from its generators or seed them."""
    current = torch.cuda.device(device) if device.startswith("cuda") else nullcontext()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(gpus, device_type="cuda"), current:
        yield

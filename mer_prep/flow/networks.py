"""Learned flow estimators, through ptlflow."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import ptlflow
import safetensors.torch
import torch

from mer_cache._shared.devices import full_precision, torch_device
from mer_cache._shared.weights import loading
from mer_prep.flow.estimator import Estimator, Pair

MIN_SIDE = 128  # RAFT gives NaN below this


def load(method: str, weights: Path, device: str) -> Estimator:
    device = torch_device(device)
    model = ptlflow.get_model(method)
    with loading(weights, method):
        if weights.suffix == ".safetensors":
            model.load_state_dict(safetensors.torch.load_file(weights))
        else:
            ptlflow.restore_model(model, str(weights))
    model.to(device).eval()

    @torch.no_grad()
    @full_precision()
    def estimate(pairs: Sequence[Pair]) -> list[np.ndarray]:
        rgb = torch.from_numpy(np.array([pair[:2] for pair in pairs])).to(device).permute(0, 1, 4, 2, 3)
        flows = model({"images": rgb.flip(2).contiguous() / 255})["flows"]  # ptlflow takes BGR in 0..1
        return list(flows[:, 0].permute(0, 2, 3, 1).float().cpu().numpy())

    return estimate

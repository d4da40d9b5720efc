"""The table of flow methods, and where their weights are."""

import json
from functools import cache
from pathlib import Path

from mer_cache._shared import plugins
from mer_cache._shared.errors import InputError, check_choice, suggest
from mer_cache._shared.weights import Weights

AFFECTS_RESULTS = False

# Each module has `load(method, weights, device) -> Estimator` and `MIN_SIDE`, the smallest side that it accepts.
METHODS = {
    "subpixel": "mer_prep.flow.subpixel",
    "tvl1": "mer_prep.flow.tvl1",
    "lorentzian": "mer_prep.flow.lorentzian",
    "dis": "mer_prep.flow.opencv",
    "farneback": "mer_prep.flow.opencv",
}
# The models in ptlflow_checkpoints.json. This file is not hashed, so it must hold nothing that changes a flow.
NETWORKS = "mer_prep.flow.networks"
SPECIAL_NETWORKS = dict.fromkeys(("dicl", "vcn", "vcn_small"), "mer_prep.flow.coarse_networks")
# The rest of ptlflow's models, and what each needs.
UNSUPPORTED = {
    "matchflow": "QuadTreeAttention, a CUDA extension that has to be compiled",
    "matchflow_raft": "QuadTreeAttention, a CUDA extension that has to be compiled",
    "memfof": "more than two frames",
    "scv4": "torch_scatter, which ptlflow does not install",
    "scv8": "torch_scatter, which ptlflow does not install",
    "separableflow": "GANet, a CUDA extension that has to be compiled",
    "splatflow": "CuPy, which ptlflow does not install",
    "streamflow": "more than two frames",
    "waft_dinov3_a2": "a clone of DINOv3, which ptlflow does not install",
}
PTLFLOW_RELEASE = "https://github.com/hmorimitsu/ptlflow/releases/download/weights1"


def module_of(method: str) -> str:
    if plugins.is_plugin(method):
        return plugins.module_of(method)
    if method in METHODS:
        return METHODS[method]
    if method in UNSUPPORTED:
        raise InputError(
            f"ptlflow's {method} is not supported, because it needs {UNSUPPORTED[method]}. "
            "Choose another flow method, such as raft."
        )
    check_choice("flow method", method, dict.fromkeys([*METHODS, "raft", "flownet2", *ptlflow_checkpoints()]))
    return SPECIAL_NETWORKS.get(method, NETWORKS)


def is_network(method: str) -> bool:
    """Whether it is one of ptlflow's models that are supported."""
    return method in ptlflow_checkpoints()


def network_weights(method: str, checkpoint: str | None, folder: Path) -> Weights:
    """A ptlflow model's published weights. With no `checkpoint` named, `<method>.safetensors` comes first."""
    published = ptlflow_checkpoints()[method]
    if checkpoint is None:
        if (own := folder / f"{method}.safetensors").exists() or not published:
            return Weights(own)
        checkpoint = "things" if "things" in published else next(iter(published))
    if checkpoint not in published:
        raise InputError(f"{method} has no checkpoint {checkpoint!r}. {suggest(checkpoint, published)}")
    return Weights.named_by_hash(folder, f"{PTLFLOW_RELEASE}/{published[checkpoint]}")


@cache
def ptlflow_checkpoints() -> dict[str, dict[str, str]]:
    """Each supported model's published files. It is a copy because importing ptlflow takes many seconds."""
    return json.loads(Path(__file__).with_name("ptlflow_checkpoints.json").read_text())

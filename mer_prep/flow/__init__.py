"""Optical flow between two RGB images, by any method."""

import json
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError, check_choice, suggest
from mer_cache._shared.weights import DEFAULT_FOLDER, Weights, fetch


class Pair(NamedTuple):
    """Two RGB images. A method that can, takes only the pixels of the bool `mask` as evidence."""

    first: np.ndarray
    second: np.ndarray
    mask: np.ndarray | None = None

    def greys(self) -> list[np.ndarray]:
        import cv2  # not above, since planning reads this module's tables

        return [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in self[:2]]


Estimator = Callable[[Sequence[Pair]], list[np.ndarray]]

# Each module has `load(method, weights, device) -> Estimator` and `MIN_SIDE`, the smallest image it can take.
METHODS = {
    "subpixel": "mer_prep.flow.subpixel",
    "tvl1": "mer_prep.flow.tvl1",
    "lorentzian": "mer_prep.flow.lorentzian",
    "dis": "mer_prep.flow.opencv",
    "farneback": "mer_prep.flow.opencv",
}
NETWORKS = "mer_prep.flow.networks"
PTLFLOW_RELEASE = "https://github.com/hmorimitsu/ptlflow/releases/download/weights1"


def estimate_flow(
    first: np.ndarray,
    second: np.ndarray,
    method: str = "subpixel",
    *,
    weights: str | Path = DEFAULT_FOLDER,
    checkpoint: str | None = None,
    device: str = "auto",
) -> np.ndarray:
    """Flow from one RGB uint8 H×W×3 image to another: float32 H×W×2, in pixels, x right and y down.

    For a ptlflow model, `weights` is a file, or the folder in which the published `checkpoint` is kept.
    """
    path = None
    if module_of(method) == NETWORKS:
        where = Path(weights)
        own = where.is_file() or where.suffix in (".safetensors", ".ckpt", ".pt", ".pth")
        path = fetch(Weights(where) if own else network_weights(method, checkpoint, where))
    return _loaded(method, path, path and path.stat().st_mtime_ns, device)([Pair(first, second)])[0]


def load_estimator(method: str, weights: Path | None = None, device: str = "auto") -> Estimator:
    """A function from pairs of one size to their flows, which are finite, and zero for identical images."""
    backend = import_module(module_of(method))
    estimate = backend.load(method, weights, device)

    def enlarge(pair: Pair) -> Pair:
        missing = [(0, max(0, backend.MIN_SIDE - side)) for side in pair.first.shape[:2]]
        first, second = (np.pad(image, [*missing, (0, 0)], mode="edge") for image in pair[:2])
        return Pair(first, second, None if pair.mask is None else np.pad(pair.mask, missing))

    def checked(pairs: Sequence[Pair]) -> list[np.ndarray]:
        for pair in pairs:
            _check_pair(pair.first, pair.second)
        flows = [np.zeros((*pair.first.shape[:2], 2), np.float32) for pair in pairs]
        if moving := [index for index, pair in enumerate(pairs) if not np.array_equal(pair.first, pair.second)]:
            results = estimate([enlarge(pairs[index]) for index in moving])
            for index, result in zip(moving, results, strict=True):
                height, width = flows[index].shape[:2]
                flows[index][:] = result[:height, :width]
        if not all(np.isfinite(flow).all() for flow in flows):
            raise InputError(f"{method} gave a flow that is not finite. Check its weights, or use a larger crop.")
        return flows

    return checked


def module_of(method: str) -> str:
    if method in METHODS:
        return METHODS[method]
    check_choice("flow method", method, dict.fromkeys([*METHODS, "raft", "flownet2", *ptlflow_checkpoints()]))
    return NETWORKS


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
    """Each ptlflow model's published files. It is a copy because importing ptlflow takes many seconds."""
    return json.loads(Path(__file__).with_name("ptlflow_checkpoints.json").read_text())


@lru_cache(maxsize=4)
def _loaded(method: str, weights: Path | None, modified: int | None, device: str) -> Estimator:
    return load_estimator(method, weights, device)


def _check_pair(first: np.ndarray, second: np.ndarray) -> None:
    for image in (first, second):
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"flow needs RGB uint8 images of shape H×W×3, not {image.dtype} {image.shape}.")
    if first.shape != second.shape:
        raise InputError(f"flow needs two images of one size, not {first.shape} and {second.shape}.")

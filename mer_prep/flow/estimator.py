"""What all flow methods share: the input, its checks, padding and the mask."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.plugins import is_plugin, load_plugin
from mer_prep.face.masks import FaceMask
from mer_prep.flow.registry import module_of


class Pair(NamedTuple):
    """Two RGB images. A method that supports masks uses only the pixels where the bool `mask` is true."""

    first: np.ndarray
    second: np.ndarray
    mask: np.ndarray | None = None

    def greys(self) -> list[np.ndarray]:
        return [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in self[:2]]


Estimator = Callable[[Sequence[Pair]], list[np.ndarray]]


def load_estimator(
    method: str, weights: Path | None = None, device: str = "auto", settings: Mapping[str, Any] = {}
) -> Estimator:
    """A function that gives a finite flow for each pair.

    For identical images it gives zeros without running the method, because not every method returns exact zeros.
    """
    if is_plugin(method):
        estimate, smallest = _own_estimator(method, {**settings, **({"weights": weights} if weights else {})}), 0
    else:
        backend = import_module(module_of(method))
        estimate, smallest = backend.load(method, weights, device), backend.MIN_SIDE

    def enlarge(pair: Pair) -> Pair:
        missing = [(0, max(0, smallest - side)) for side in pair.first.shape[:2]]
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


def face_flows(
    estimate: Estimator, pairs: Sequence[tuple[np.ndarray, np.ndarray]], masks: Sequence[FaceMask] | None
) -> list[np.ndarray]:
    """The flows between pairs of aligned faces. With `masks`, they are zero where the face cannot be seen."""
    if masks is None:
        return estimate([Pair(*pair) for pair in pairs])
    flows = estimate([Pair(*pair, mask.evidence) for pair, mask in zip(pairs, masks, strict=True)])
    return [flow * mask.weights[..., None] for flow, mask in zip(flows, masks, strict=True)]


def _own_estimator(method: str, settings: Mapping[str, Any]) -> Estimator:
    function = load_plugin(method)

    def flow(pair: Pair) -> np.ndarray:
        result, wanted = np.asarray(function(pair.first, pair.second, **settings)), (*pair.first.shape[:2], 2)
        if result.shape != wanted:
            raise ValueError(f"{method} returned shape {result.shape}, but a flow of these images has {wanted}.")
        return result

    return lambda pairs: [flow(pair) for pair in pairs]


def _check_pair(first: np.ndarray, second: np.ndarray) -> None:
    for image in (first, second):
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"flow needs RGB uint8 images of shape H×W×3, not {image.dtype} {image.shape}.")
    if first.shape != second.shape:
        raise InputError(f"flow needs two images of one size, not {first.shape} and {second.shape}.")

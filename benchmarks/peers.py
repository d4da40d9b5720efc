"""Our flow methods and OpenCV's, as functions of two RGB images. OpenCV's need its contrib build."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mer_prep.flow import estimate_flow
from mer_prep.flow.registry import METHODS

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]
ZEROS, TVL1, DEEPFLOW = "all zeros", "OpenCV DualTVL1", "OpenCV DeepFlow"


def flow_methods(weights: Path, ours: Iterable[str] = (*METHODS, "raft_small")) -> dict[str, Method]:
    """By name, loaded and compiled. A network is left out unless its weights are in the folder."""
    methods: dict[str, Method] = {
        ZEROS: lambda first, _: np.zeros((*first.shape[:2], 2), np.float32),
        TVL1: partial(_opencv, cv2.optflow.DualTVL1OpticalFlow_create()),
        DEEPFLOW: partial(_opencv, cv2.optflow.createOptFlow_DeepFlow()),
    }
    for name in ours:
        if name in METHODS or (weights / f"{name}.safetensors").exists():
            methods[name] = partial(estimate_flow, method=name, weights=weights, device="cpu")
            methods[name](*np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8))
    return methods


def _opencv(estimator: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return estimator.calc(*(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second)), None)

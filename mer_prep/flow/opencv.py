"""OpenCV's flow estimators."""

from pathlib import Path

import cv2
import numpy as np

from mer_prep.flow.estimator import Estimator

MIN_SIDE = 32


def load(method: str, weights: Path | None, device: str) -> Estimator:
    def flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if method == "dis":
            # A new object for each pair: it adapts its settings to the first size that it sees.
            return cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, None)
        return cv2.calcOpticalFlowFarneback(
            first,
            second,
            None,
            pyr_scale=0.5,
            levels=3,
            winsize=15,
            iterations=3,
            poly_n=5,
            poly_sigma=1.2,
            flags=0,
        )

    return lambda pairs: [flow(*pair.greys()) for pair in pairs]

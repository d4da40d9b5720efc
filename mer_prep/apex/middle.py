"""The middle frame: a baseline for the other apex methods."""

import numpy as np


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    return len(frames) // 2

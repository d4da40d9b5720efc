"""The middle frame: the control that any spotter has to beat."""

import numpy as np


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    return len(frames) // 2

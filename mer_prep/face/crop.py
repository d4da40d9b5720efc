"""Place a crop by the eyes."""

import numpy as np

from mer_prep.face.scheme import eye_centres
from mer_prep.geometry.affine import similarity


def place_crop(landmarks: np.ndarray, shape: tuple[int, int], eye_distance: float, eye_height: float) -> np.ndarray:
    """The 3×3 map from a crop of `shape` (H, W) to the frame, with the eyes level and centred.

    `eye_distance` is a fraction of the crop's width. `eye_height` is a fraction of its height, from the top.
    """
    left, right = eye_centres(landmarks)
    dx, dy = right - left
    between = np.array([(shape[1] - 1) / 2, eye_height * (shape[0] - 1)])
    scale = np.hypot(dx, dy) / (eye_distance * shape[1])
    return similarity(scale, np.arctan2(dy, dx), between, (left + right) / 2)

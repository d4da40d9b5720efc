"""Local binary patterns."""

import cv2
import numpy as np

RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


def lbp_codes(frame: np.ndarray) -> np.ndarray:
    """For each pixel of an RGB frame, a bit for each of its 8 neighbours that is at least as bright: uint8 H×W."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    (height, width), padded, codes = grey.shape, np.pad(grey, 1, mode="edge"), np.zeros_like(grey)
    for y, x in RING:
        codes += codes + (padded[y : y + height, x : x + width] >= grey)
    return codes

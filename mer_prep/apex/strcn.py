"""STRCN's apex method (Xia et al. 2020): the thumbnail that differs most unevenly from the first."""

import math

import cv2
import numpy as np

from mer_prep.apex import middle

THUMBNAIL = (8, 10)  # width, height


def spot(frames: np.ndarray, landmarks: np.ndarray, fps: float | None) -> int:
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) for frame in frames)
    small = np.array([cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_AREA) for grey in greys])
    start, end = max(0, len(small) // 5 - 1), math.ceil(7 * len(small) / 10)
    scores = (small[start:end] - small[0]).std(axis=(1, 2))
    return start + int(scores.argmax()) if scores.any() else middle.spot(frames, landmarks, fps)

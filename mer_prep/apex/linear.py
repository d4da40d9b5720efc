"""Rough flows through a clip, by one Lucas-Kanade step. They are cheap, but valid only for small motion."""

from collections.abc import Iterable

import cv2
import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.spline import shrunk

EYE_DISTANCE = 26  # pixels; at this size a micro-expression is below one pixel, so one step can measure it
CELL = 2
SHADING = (9, 9)  # pixels over which brightness may change freely
DAMPING = 0.1  # of the mean texture, so that skin without texture gets no flow


def linear_flows(frames: Iterable[np.ndarray], landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The T×N×2 flows from the first RGB frame, and a mask whose N true cells are their positions."""
    halvings = max(0, round(np.log2(scheme.eye_distance(landmarks) / EYE_DISTANCE)))
    points = (landmarks + 0.5) / 2**halvings - 0.5
    views = (_view(frame, halvings) for frame in frames)
    first = next(views)
    evidence = scheme.skin_region(first.shape, points)
    skin = evidence[::CELL, ::CELL]
    cells = np.flatnonzero(skin)
    weights = evidence / (cv2.blur(evidence.astype(np.float32), SHADING) + 1e-6)

    def detail(image: np.ndarray) -> np.ndarray:
        """The skin without its shading. Only skin pixels give the shading, so that a blink does not affect it."""
        image = image * evidence
        return image - weights * cv2.blur(image, SHADING)

    def pool(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(image, (9, 9), 2)[::CELL, ::CELL].ravel()[cells]

    dx, dy = (detail(cv2.Sobel(first, -1, x, 1 - x, ksize=1, scale=0.5)) for x in (1, 0))
    xx, xy, yy = pool(dx * dx), pool(dx * dy), pool(dy * dy)
    damping = DAMPING * (xx + yy).mean() / 2 + 1e-9
    along_x, along_y = np.linalg.inv(np.array([[xx + damping, xy], [xy, yy + damping]]).T).T
    flows = [np.zeros((len(cells), 2), np.float32)]
    for view in views:
        change = detail(first - view)
        flows.append((along_x * pool(dx * change) + along_y * pool(dy * change)).T)
    return np.array(flows), skin


def _view(frame: np.ndarray, halvings: int) -> np.ndarray:
    """Small, grey and logarithmic, which makes a lamp's flicker a part of the shading."""
    view = shrunk(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 2**halvings)
    return cv2.GaussianBlur(cv2.log(view + np.float32(16)), (3, 3), 0.7)

"""TV-L1 flow (Zach, Pock and Bischof 2007), with the settings and schedule of OpenCV's DualTVL1."""

from pathlib import Path

import cv2
import numpy as np

from mer_prep.flow.estimator import Estimator
from mer_prep.flow.variation import kernel, smooth_towards, zero_dual
from mer_prep.geometry.affine import pixel_grid

MIN_SIDE = 3
DATA_WEIGHT, SLACK = 0.15, np.float32(0.3)  # λ and θ
LEVELS, SHRINK, SMALLEST = 5, 0.8, 16
WARPS, ITERATIONS, MEDIAN_EVERY = 5, 300, 30
SETTLED = 0.01  # pixels: the root mean square change at which a warp's iterations end


def load(method: str, weights: Path | None, device: str) -> Estimator:
    return lambda pairs: [tvl1_flow(*pair.greys()) for pair in pairs]


def tvl1_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Flow between two H×W images in grey levels: float32 H×W×2, in pixels."""
    pyramid = [[first.astype(np.float32), second.astype(np.float32)]]
    while len(pyramid) < LEVELS and round(SHRINK * min(pyramid[-1][0].shape)) >= SMALLEST:
        pyramid.append([cv2.resize(image, None, fx=SHRINK, fy=SHRINK) for image in pyramid[-1]])
    flow = np.zeros((2, 1, 1), np.float32)
    for first, second in reversed(pyramid):
        flow = np.stack([cv2.resize(part, first.shape[::-1]) for part in flow]) * np.float32(1 / SHRINK)
        _refine(first, second, flow)
    return np.dstack(list(flow))


def _refine(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> None:
    gradients = (cv2.Sobel(second, -1, x, 1 - x, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE) for x in (1, 0))
    layers, grid = cv2.merge([second, *gradients]), pixel_grid(first.shape)
    duals, target = [zero_dual(first.shape) for _ in flow], np.empty_like(flow)
    for _ in range(WARPS):
        warped, dx, dy = cv2.split(cv2.remap(layers, grid + cv2.merge(list(flow)), None, cv2.INTER_CUBIC))
        offset = warped - dx * flow[0] - dy * flow[1] - first
        reciprocal = 1 / np.maximum(dx * dx + dy * dy, 1e-7)
        for iteration in range(ITERATIONS):
            if iteration % MEDIAN_EVERY == 0:
                flow[0], flow[1] = (cv2.medianBlur(part, 5) for part in flow)
            _fit_data(target, flow, dx, dy, offset, reciprocal)
            change = sum(smooth_towards(flow[i], duals[i], target[i], SLACK) for i in (0, 1))
            if change <= SETTLED**2 * first.size:
                break


@kernel
def _fit_data(
    target: np.ndarray, flow: np.ndarray, dx: np.ndarray, dy: np.ndarray, offset: np.ndarray, reciprocal: np.ndarray
) -> None:
    """Move each vector along the image's gradient until the brightness agrees, or as far as is allowed."""
    limit = np.float32(DATA_WEIGHT) * SLACK
    for y in range(len(dx)):
        u, v, new_u, new_v = flow[0, y], flow[1, y], target[0, y], target[1, y]
        for x in range(len(u)):
            gx, gy = dx[y, x], dy[y, x]
            step = min(limit, max(-limit, (offset[y, x] + gx * u[x] + gy * v[x]) * reciprocal[y, x]))
            new_u[x], new_v[x] = u[x] - step * gx, v[x] - step * gy

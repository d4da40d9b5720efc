"""The flow of Sun, Roth and Black (2010) with Lorentzian penalties, which they call Classic-L.

The penalties start quadratic and turn Lorentzian in three stages. Each warp solves one reweighted linear system.
"""

from pathlib import Path

import cv2
import numpy as np

from mer_prep.flow.estimator import Estimator
from mer_prep.flow.variation import kernel, smooth_towards, zero_dual
from mer_prep.geometry.affine import pixel_grid

MIN_SIDE = 16
DATA_SIGMA, SMOOTH_SIGMA, SMOOTHNESS = 1.5, 0.03, 0.06
QUADRATIC_FRACTIONS = (1.0, 0.5, 0.0)
WARPS = 10
ITERATIONS, TOLERANCE = 100, 0.02  # of each solution; the next warp corrects the remaining error
DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


def load(method: str, weights: Path | None, device: str) -> Estimator:
    return lambda pairs: [lorentzian_flow(*pair.greys()) for pair in pairs]


def lorentzian_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Flow between two H×W images in grey levels: float32 H×W×2, in pixels."""
    pair = list(_texture(np.array([first, second], np.float32)))
    deep, shallow = _pyramid(pair, 2, 1 + int(np.log2(min(first.shape) / MIN_SIDE))), _pyramid(pair, 1.25, 2)
    flow = np.zeros((2, 1, 1), np.float32)
    for fraction in QUADRATIC_FRACTIONS:
        for first, second in reversed(deep if fraction == 1 else shallow):
            size = first.shape[::-1]
            flow = np.stack([cv2.resize(p, size) * (size[i] / p.shape[1 - i]) for i, p in enumerate(flow)])
            flow = _refine(first, second, flow, fraction)
    return np.dstack(list(flow))


def _texture(pair: np.ndarray) -> np.ndarray:
    """Both images with most of their structure removed, because the structure changes with the light."""
    pair = cv2.normalize(pair, None, -1, 1, cv2.NORM_MINMAX)
    for image in pair:
        structure, dual = image.copy(), zero_dual(image.shape)
        for _ in range(100):
            smooth_towards(structure, dual, image, np.float32(1 / 8))
        image -= 0.95 * structure
    return cv2.normalize(pair, None, 0, 255, cv2.NORM_MINMAX)


def _pyramid(pair: list[np.ndarray], spacing: float, levels: int) -> list[list[np.ndarray]]:
    pyramid = [pair]
    while len(pyramid) < levels:
        smooth = (cv2.GaussianBlur(image, (5, 5), (spacing / 2) ** 0.5) for image in pyramid[-1])
        pyramid.append([cv2.resize(image, [round(side / spacing) for side in image.shape[::-1]]) for image in smooth])
    return pyramid


def _refine(first: np.ndarray, second: np.ndarray, flow: np.ndarray, fraction: float) -> np.ndarray:
    def weight(squared: np.ndarray, sigma: float, quadratic: float) -> np.ndarray:
        return fraction * quadratic + (1 - fraction) * 2 / (2 * sigma**2 + squared)

    before, after = (
        cv2.merge([image, cv2.filter2D(image, -1, DERIVATIVE), cv2.filter2D(image, -1, DERIVATIVE.T)])
        for image in (first, second)
    )
    grid, (height, width) = pixel_grid(first.shape), first.shape
    ties = np.zeros((2, 2, height + 1, width + 1), np.float32)
    for _ in range(WARPS):
        points = grid + cv2.merge(list(flow))
        warped = cv2.remap(after, points, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        mean, dx, dy = cv2.split(cv2.addWeighted(before, 0.5, warped, 0.5, 0))
        error = 2 * (mean - first)
        trust = weight(error * error, DATA_SIGMA, 2 * (SMOOTH_SIGMA / DATA_SIGMA) ** 2)
        trust[cv2.inRange(points, (0, 0), (width - 1, height - 1)) == 0] = 0
        ties[:, 0, :-1, 1:-1] = SMOOTHNESS * weight(np.diff(flow, axis=2) ** 2, SMOOTH_SIGMA, 2)
        ties[:, 1, 1:-1, :-1] = SMOOTHNESS * weight(np.diff(flow, axis=1) ** 2, SMOOTH_SIGMA, 2)
        gradient = np.stack([dx, dy])
        flow += _solve(gradient, trust, ties, error, flow).clip(-1, 1)
        flow[0], flow[1] = (cv2.medianBlur(part, 5) for part in flow)
    return flow


def _solve(
    gradient: np.ndarray, trust: np.ndarray, ties: np.ndarray, error: np.ndarray, flow: np.ndarray
) -> np.ndarray:
    """The change of `flow`, by conjugate gradients. `ties` weigh each part's links to the left and upwards."""
    pull = trust * gradient
    tied = ties[:, 0, :-1, :-1] + ties[:, 0, :-1, 1:] + ties[:, 1, :-1, :-1] + ties[:, 1, 1:, :-1]
    scale = (1 / (pull * gradient + tied)).ravel()
    residual, product, change = np.empty_like(flow), np.empty_like(flow), np.zeros_like(flow)
    _apply(residual, -flow, gradient, 0 * pull, ties)
    residual -= pull * error
    direction = scale.reshape(flow.shape) * residual
    energy = start = float(np.vdot(direction, residual))
    for _ in range(ITERATIONS):
        if energy <= TOLERANCE**2 * start + 1e-12:
            break
        _apply(product, direction, gradient, pull, ties)
        energy = _descend(
            change.ravel(), residual.ravel(), direction.ravel(), product.ravel(), scale, np.float32(energy)
        )
    return change


@kernel
def _apply(out: np.ndarray, field: np.ndarray, gradient: np.ndarray, pull: np.ndarray, ties: np.ndarray) -> None:
    height, width = field.shape[1:]
    for y in range(height):
        for part in range(2):
            row, result, beside = field[part, y], out[part, y], field[part, y, 1:]
            above, below = field[part, max(y - 1, 0)], field[part, min(y + 1, height - 1)]
            up, down, across, shifted = ties[part, 1, y], ties[part, 1, y + 1], ties[part, 0, y, 1:], result[1:]
            for x in range(width):
                data = pull[part, y, x] * (gradient[0, y, x] * field[0, y, x] + gradient[1, y, x] * field[1, y, x])
                result[x] = data + up[x] * (row[x] - above[x]) + down[x] * (row[x] - below[x])
            for x in range(width - 1):
                result[x] += across[x] * (row[x] - beside[x])
            for x in range(width - 1):
                shifted[x] += across[x] * (beside[x] - row[x])


@kernel
def _descend(
    change: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    product: np.ndarray,
    scale: np.ndarray,
    energy: np.float32,
) -> float:
    curvature, left = np.float32(1e-30), np.float32(0)
    for i in range(len(change)):
        curvature += direction[i] * product[i]
    for i in range(len(change)):
        change[i] += energy / curvature * direction[i]
        residual[i] -= energy / curvature * product[i]
        left += scale[i] * residual[i] * residual[i]
    for i in range(len(change)):
        direction[i] = scale[i] * residual[i] + left / energy * direction[i]
    return float(left)

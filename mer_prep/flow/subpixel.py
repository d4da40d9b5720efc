"""Our flow estimator, made for motion of about a pixel under changing light.

Skin moves smoothly, so the flow is solved on a grid `CELL` times coarser than the image, where every cell
pools the evidence of its pixels. Each step warps the second frame, removes smooth changes of brightness from
the residual, weights pixels by the measured noise, and minimises that error plus a penalty on the flow's
gradient and curvature. The linear system is solved by conjugate gradients with the DCT as preconditioner.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mer_prep.flow.estimator import Estimator
from mer_prep.geometry.affine import pixel_grid
from mer_prep.geometry.median import middle
from mer_prep.geometry.spline import doubled, shrunk

MIN_SIDE = 16
CELL = 4
COARSEST = 48  # pixels along the shorter side of the pyramid's top
PRESMOOTH = 0.5  # pixels
LIGHT_SIGMA = 4.0  # cells: brightness may change freely on a larger scale
NOISE_FLOOR = 0.7  # grey levels: rounding hides small changes, so a clean pair is no more exact than this
WELL_LIT = 110  # the mean grey level
NOISY = 2.0  # grey levels: noise that brightening adds beyond this must not stiffen the flow, or motion is lost
OUTLIER = 3.5  # noise deviations at which a pixel loses half its weight
GRADIENT, CURVATURE = 150.0, 4500.0
EDGE = 0.013  # pixels per cell: a steeper flow is smoothed less, so still skin stays still and lips may part
WARPS, ITERATIONS = 2, 11  # on each level, and for each warp


def load(method: str, weights: Path | None, device: str) -> Estimator:
    return lambda pairs: [subpixel_flow(grey(first), grey(second), mask) for first, second, mask in pairs]


def grey(image: np.ndarray) -> np.ndarray:
    """RGB uint8 to float32 grey levels, unrounded."""
    return cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2GRAY)


def subpixel_flow(first: np.ndarray, second: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Flow between two float32 H×W images in grey levels: float32 H×W×2, in pixels.

    Only the pixels of the bool `mask` are evidence. Elsewhere the flow continues smoothly from them.
    """
    height, width = first.shape
    levels = 1 + max(0, int(np.log2(min(height, width) / COARSEST)))
    below, right = (-size % (CELL << levels - 1) for size in first.shape)
    seen = np.full(first.shape, 255, np.uint8) if mask is None else 255 * mask.astype(np.uint8)
    # The constants are in grey levels of a well-lit face, so a dim one is brightened.
    lights = [cv2.mean(image, seen)[0] + 1 for image in (first, second)]
    gain = max(1, WELL_LIT / lights[0])
    images = first * gain, second * (gain * lights[0] / lights[1])
    pyramid = [[cv2.copyMakeBorder(i, 0, below, 0, right, cv2.BORDER_REPLICATE) for i in (*images, seen)]]
    while len(pyramid) < levels:
        pyramid.append([shrunk(image, 2) for image in pyramid[-1]])

    flow = np.zeros((2, *(size // CELL for size in pyramid[-1][0].shape)), np.float32)
    for level in reversed(range(levels)):
        if level < levels - 1:
            flow = 2 * np.stack([_enlarge(part, 2) for part in flow])
        a, b = (cv2.GaussianBlur(image, (3, 3), PRESMOOTH) for image in pyramid[level][:2])
        flow = _refine(a, b, cv2.inRange(pyramid[level][2], 255, 255), flow, 2**level, gain)
    return np.ascontiguousarray(_dense(flow)[:height, :width])


def _refine(
    first: np.ndarray, second: np.ndarray, seen: np.ndarray, flow: np.ndarray, trust: float, gain: float
) -> np.ndarray:
    """Improve a 2×h×w flow on the cells of one pyramid level. `trust` scales the weight of its pixels.

    `gain` is how much the images have been brightened.
    """
    enlarged, grid = doubled(second), 2 * _grid(first.shape)
    if not (sampled := seen[1::5, 1::5] > 0).any():
        return flow
    for _ in range(WARPS):
        # A pixel that is not seen, or has left the second frame, keeps its value from the first and has no weight.
        points = grid + _dense(2 * flow)
        inside = cv2.inRange(points, (-1, -1), enlarged.shape[::-1]) & seen
        warped = cv2.remap(enlarged, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        warped = cv2.copyTo(warped, inside, first.copy())
        both = first + warped
        dx = cv2.Sobel(both, -1, 1, 0, ksize=1, scale=0.25)
        dy = cv2.Sobel(both, -1, 0, 1, ksize=1, scale=0.25)
        error = warped - first
        # The median prevents the dark gap between parting lips from being mistaken for a change of light.
        error -= _enlarge(cv2.GaussianBlur(cv2.medianBlur(shrunk(error, CELL), 5), (0, 0), LIGHT_SIGMA), CELL)

        noise = max(NOISE_FLOOR, 1.48 * middle(np.abs(error[1::5, 1::5][sampled])))
        boost = min(gain, max(1, noise / NOISY))
        doubt = trust * (OUTLIER * noise) ** 2 + cv2.blur(error * error, (5, 5))
        weight = (boost * trust * CELL * OUTLIER) ** 2 / doubt
        weight[inside == 0] = 0
        wx, wy = weight * dx, weight * dy
        xx, yy, xy, xe, ye = (shrunk(p, CELL) for p in (wx * dx, wy * dy, wx * dy, wx * error, wy * error))
        flow = flow + _solve(np.stack([xx, yy]), xy, -np.stack([xe, ye]), flow)
    return flow


def _solve(diagonal: np.ndarray, mixed: np.ndarray, pull: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The change of `flow` that balances each cell's 2×2 structure tensor against the smoothness penalty."""
    rows, columns, eigenvalues = _cosines(mixed.shape)
    steepness = sum(cv2.Sobel(p, -1, x, 1 - x, ksize=1, scale=0.5) ** 2 for p in flow for x in (0, 1))
    stiffness = 1 / np.sqrt(1 + cv2.GaussianBlur(steepness, (0, 0), 1.6) / EDGE**2)
    # The arrays are flat, since numpy is slow over short rows. `links` marks the entries that are image neighbours.
    strides, links = _links(mixed.shape)
    flat = np.tile(stiffness.ravel(), 2)
    ties = [GRADIENT / 2 * link * (flat[n:] + flat[:-n]) for n, link in zip(strides, links, strict=True)]
    bending = CURVATURE * flat * np.sqrt(flat)

    def gathered(steps: list[np.ndarray]) -> np.ndarray:
        result = np.zeros(len(flat), np.float32)
        for n, step in zip(strides, steps, strict=True):
            result[n:] += step
            result[:-n] -= step
        return result

    def penalty(field: np.ndarray) -> np.ndarray:
        values = field.ravel()
        gradients = [link * (values[n:] - values[:-n]) for n, link in zip(strides, links, strict=True)]
        bends = bending * gathered(gradients)
        parts = zip(strides, links, ties, gradients, strict=True)
        return gathered([link * (bends[n:] - bends[:-n]) + tie * gradient for n, link, tie, gradient in parts]).reshape(
            field.shape
        )

    sampled = diagonal[:, ::2, ::2]
    typical = (middle(sampled[sampled > 0]) if sampled.any() else 0) + 1  # of the cells that have evidence
    response = typical + eigenvalues * (GRADIENT + CURVATURE * eigenvalues)
    centre = 4 * GRADIENT + 20 * CURVATURE
    balance = np.sqrt((typical + centre) / (diagonal + centre * stiffness))

    diagonal = diagonal + 1e-3  # so that the flow does not change where there is no texture
    change, direction = np.zeros_like(flow), np.zeros_like(flow)
    residual, previous = pull - penalty(flow), 1.0
    for _ in range(ITERATIONS):
        descent = balance * (rows.T @ (rows @ (balance * residual) @ columns.T / response) @ columns)
        energy = float(np.vdot(residual, descent))
        if energy < 1e-12:
            break
        direction = descent + energy / previous * direction
        product = diagonal * direction + mixed * direction[::-1] + penalty(direction)
        length = energy / float(np.vdot(direction, product))
        change += length * direction
        residual -= length * product
        previous = energy
    return change


@cache
def _links(shape: tuple[int, int]) -> tuple[tuple[int, int], list[np.ndarray]]:
    """The strides of x and y in a flattened 2×h×w field, and for each, 1 where a step stays inside the image."""
    across, down = np.ones((2, 2, *shape), np.float32)
    across[..., -1] = down[:, -1] = 0
    return (1, shape[1]), [across.ravel()[:-1], down.ravel()[: -shape[1]]]


@cache
def _cosines(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The DCT matrices of both axes, and the eigenvalues of minus the Laplacian in that basis."""
    matrices, eigenvalues = [], []
    for size in shape:
        frequency = np.pi * np.arange(size) / size
        matrix = np.cos(np.outer(frequency, np.arange(size) + 0.5))
        matrices.append((matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32))
        eigenvalues.append((2 - 2 * np.cos(frequency)).astype(np.float32))
    return matrices[0], matrices[1], np.add.outer(*eigenvalues)


_grid = cache(pixel_grid)


def _dense(flow: np.ndarray) -> np.ndarray:
    return _enlarge(cv2.merge(list(flow)), CELL)


def _enlarge(image: np.ndarray, factor: int) -> np.ndarray:
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)

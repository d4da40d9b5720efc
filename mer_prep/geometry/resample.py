"""Sample an image at any points."""

import cv2
import numpy as np

from mer_prep.geometry.affine import pixel_grid, scale_of
from mer_prep.geometry.spline import SHARPEN, doubled, like


def resample(frame: np.ndarray, to_source: np.ndarray, shape: tuple[int, int], rough: bool = False) -> np.ndarray:
    """The crop of `shape` (H, W) whose pixel p is the frame at `to_source` p."""
    return sample(frame, cv2.transform(pixel_grid(shape), to_source[:2]), scale_of(to_source), rough)


def sample(frame: np.ndarray, points: np.ndarray, scale: float = 1, rough: bool = False) -> np.ndarray:
    """The frame at H×W×2 points (x, y), which lie about `scale` of its pixels apart. Its edge is repeated.

    `rough` samples are bilinear, and float32 whatever the frame's type.
    """
    # Detail finer than the crop's grid would alias, and aliases do not move with the face.
    sigma = 0.5 * np.sqrt(scale**2 - 1) if scale > 1.2 else 0
    kernel = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma).ravel()
    planes = cv2.split(points.astype(np.float32, copy=False))
    least, most = np.array([cv2.minMaxLoc(plane)[:2] for plane in planes]).T
    size, reach = np.array(frame.shape[1::-1]), len(kernel) // 2 + len(SHARPEN)
    low = np.clip(least - reach, 0, size - 1).astype(int)
    high = np.clip(most + reach, low + 1, size).astype(int)
    part = frame[low[1] : high[1], low[0] : high[0]]
    if rough or scale >= 2:
        part, zoom = cv2.sepFilter2D(part, cv2.CV_32F, kernel, kernel), 1
    else:
        part, zoom = doubled(part, np.convolve(kernel, SHARPEN)), 2
    x, y = (zoom * (plane - start) for plane, start in zip(planes, low.tolist(), strict=True))
    samples = cv2.remap(part, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples if rough else like(frame, samples)


def within(shape: tuple[int, ...], points: np.ndarray, margin: float = 0) -> np.ndarray:
    """Which of ...×2 points lie in an image of this shape, at least `margin` from its outermost pixels."""
    x, y = points[..., 0], points[..., 1]
    return (x >= margin) & (y >= margin) & (x <= shape[1] - 1 - margin) & (y <= shape[0] - 1 - margin)

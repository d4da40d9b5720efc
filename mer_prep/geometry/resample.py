"""Sample an image at any points."""

import cv2
import numpy as np

from mer_prep.geometry.affine import pixel_grid, scale_of
from mer_prep.geometry.spline import SHARPEN, doubled, like


def resample(frame: np.ndarray, to_source: np.ndarray, shape: tuple[int, int], rough: bool = False) -> np.ndarray:
    """A crop of `shape` (H, W). `to_source` maps the crop's pixels to the frame."""
    return sample(frame, mapped_grid(to_source, shape), scale_of(to_source), rough)


def mapped_grid(matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Where an affine map takes every pixel of an image of this shape: float32 H×W×2."""
    return cv2.transform(pixel_grid(shape), matrix[:2])


def sample(frame: np.ndarray, points: np.ndarray, scale: float = 1, rough: bool = False) -> np.ndarray:
    """The frame at H×W×2 points (x, y), which are about `scale` pixels apart. The frame's edge is repeated.

    `rough` samples are bilinear, and float32 whatever the frame's type.
    """
    # Detail finer than the crop's grid would alias, and aliases do not move with the face.
    sigma = 0.5 * np.sqrt(scale**2 - 1) if scale > 1.2 else 0
    kernel = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma).ravel()
    points, reach = points.astype(np.float32, copy=False), len(kernel) // 2 + len(SHARPEN)
    left, top, width, height = cv2.boundingRect(points.reshape(-1, 2))
    left, right = _span(left - reach, left + width + reach, frame.shape[1])
    top, bottom = _span(top - reach, top + height + reach, frame.shape[0])
    part = frame[top:bottom, left:right]
    if rough or scale >= 2:
        part, zoom = cv2.sepFilter2D(part, cv2.CV_32F, kernel, kernel), 1
    else:
        part, zoom = doubled(part, np.convolve(kernel, SHARPEN)), 2
    points = cv2.transform(points, zoom * np.array([[1.0, 0, -left], [0, 1, -top]]))
    samples = cv2.remap(part, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return samples if rough else like(frame, samples)


def within(shape: tuple[int, ...], points: np.ndarray, margin: float = 0) -> np.ndarray:
    """Which of ...×2 points lie in an image of this shape, at least `margin` from its outermost pixels."""
    x, y = points[..., 0], points[..., 1]
    return (x >= margin) & (y >= margin) & (x <= shape[1] - 1 - margin) & (y <= shape[0] - 1 - margin)


def _span(start: int, stop: int, size: int) -> tuple[int, int]:
    """The part of a range that lies in an image, and at least its nearest pixel."""
    start = min(max(start, 0), size - 1)
    return start, min(max(stop, start + 1), size)

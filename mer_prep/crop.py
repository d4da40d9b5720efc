"""Place a crop by the eyes, and cut it out of a frame."""

import cv2
import numpy as np

from mer_prep.affine import scale_of, similarity, transform
from mer_prep.face import eye_centres
from mer_prep.spline import SHARPEN, doubled, like


def place_crop(landmarks: np.ndarray, shape: tuple[int, int], eye_distance: float, eye_height: float) -> np.ndarray:
    """The 3×3 map from a crop of `shape` (H, W) to the frame, with the eyes level and centred.

    `eye_distance` is a share of the crop's width; `eye_height` is a share of its height, from the top.
    """
    left, right = eye_centres(landmarks)
    dx, dy = right - left
    between = np.array([(shape[1] - 1) / 2, eye_height * (shape[0] - 1)])
    scale = np.hypot(dx, dy) / (eye_distance * shape[1])
    return similarity(scale, np.arctan2(dy, dx), between, (left + right) / 2)


def resample(frame: np.ndarray, to_source: np.ndarray, shape: tuple[int, int], rough: bool = False) -> np.ndarray:
    """The crop of `shape` (H, W) whose pixel p is the frame at `to_source` p. The frame's edge is repeated.

    `rough` samples are bilinear, and float32 whatever the frame's type.
    """
    height, width = shape
    scale = scale_of(to_source)
    # Detail finer than the crop's grid would alias, and aliases do not move with the face.
    sigma = 0.5 * np.sqrt(scale**2 - 1) if scale > 1.2 else 0
    kernel = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma).ravel()
    corners = transform(to_source, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    size, reach = np.array(frame.shape[1::-1]), len(kernel) // 2 + len(SHARPEN)
    low = np.clip(corners.min(axis=0) - reach, 0, size - 1).astype(int)
    high = np.clip(corners.max(axis=0) + reach, low + 1, size).astype(int)
    part, matrix = frame[low[1] : high[1], low[0] : high[0]], to_source[:2].copy()
    matrix[:, 2] -= low
    if rough or scale >= 2:
        part = cv2.sepFilter2D(part, cv2.CV_32F, kernel, kernel)
    else:
        part, matrix = doubled(part, np.convolve(kernel, SHARPEN)), 2 * matrix
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(part, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return crop if rough else like(frame, crop)


def sample(frame: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The frame at H×W×2 points (x, y). Its edge is repeated."""
    places = 2 * points.astype(np.float32, copy=False)
    return like(frame, cv2.remap(doubled(frame), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

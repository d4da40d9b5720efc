"""Place a crop by the eyes, and cut it out of a frame."""

import cv2
import numpy as np

from mer_prep.affine import scale_of, similarity, transform
from mer_prep.face import eye_centres


def place_crop(landmarks: np.ndarray, shape: tuple[int, int], eye_distance: float, eye_height: float) -> np.ndarray:
    """The 3×3 map from a crop of `shape` (H, W) to the frame, with the eyes level and centred.

    `eye_distance` is a share of the crop's width; `eye_height` is a share of its height, from the top.
    """
    left, right = eye_centres(landmarks)
    dx, dy = right - left
    between = np.array([(shape[1] - 1) / 2, eye_height * (shape[0] - 1)])
    scale = np.hypot(dx, dy) / (eye_distance * shape[1])
    return similarity(scale, np.arctan2(dy, dx), between, (left + right) / 2)


def resample(
    frame: np.ndarray, to_source: np.ndarray, shape: tuple[int, int], interpolation: int = cv2.INTER_LANCZOS4
) -> np.ndarray:
    """The crop of `shape` (H, W) whose pixel p is the frame at `to_source` p. The frame's edge is repeated.

    Lanczos is the default because OpenCV's cubic kernel shifts an image by up to 0.05 px,
    depending on where the samples fall.
    """
    height, width = shape
    scale = scale_of(to_source)
    matrix = to_source[:2].copy()
    if scale > 1.2:
        # Detail finer than the crop's grid would alias, and aliases do not move with the face.
        sigma = 0.5 * np.sqrt(scale**2 - 1)
        corners = transform(to_source, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
        size, reach = np.array(frame.shape[1::-1]), 4 * sigma + 5
        low = np.clip(corners.min(axis=0) - reach, 0, size - 1).astype(int)
        high = np.clip(corners.max(axis=0) + reach, low + 1, size).astype(int)
        frame = cv2.GaussianBlur(frame[low[1] : high[1], low[0] : high[0]], (0, 0), sigma)
        matrix[:, 2] -= low
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(frame, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def sample(frame: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The frame at H×W×2 points (x, y). Its edge is repeated."""
    return cv2.remap(frame, points.astype(np.float32), None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)

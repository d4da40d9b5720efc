"""Affine maps of the plane, as 3×3 matrices that act on (x, y) with pixel centres at integer coordinates."""

import numpy as np


def similarity(scale: float, angle: float, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The map that scales, turns by `angle` radians (clockwise on screen) and takes `source` to `target`."""
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    matrix[:2, 2] = target - matrix[:2, :2] @ source
    return matrix


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 2×3 or 3×3 map to points of shape ...×2."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def scale_of(matrix: np.ndarray) -> float:
    return float(np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])))


def pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    """The (x, y) of every pixel of an image of this shape: float32 H×W×2."""
    grid = np.empty((*shape[:2], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
    return grid


def window(corner: np.ndarray, extent: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The map from an image of `shape` (H, W) to the part of another that starts at `corner` and spans `extent`.

    Both are (x, y), counted from the other image's outer edge.
    """
    scale = extent / np.array(shape[1::-1])
    matrix = np.diag([*scale, 1])
    matrix[:2, 2] = corner + (scale - 1) / 2
    return matrix


def resizing(old: tuple[int, ...], new: tuple[int, ...]) -> np.ndarray:
    """The map from a resized image of shape `new` (H, W) back to the original image of shape `old`."""
    return window(np.zeros(2), np.array(old[1::-1]), new)

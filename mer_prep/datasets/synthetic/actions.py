"""Displacement fields that resemble FACS action units."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mer_prep.face import scheme
from mer_prep.geometry.affine import pixel_grid


class Pull(NamedTuple):
    """A muscle's pull on both sides of the face. Lengths are in eye distances."""

    left: list[int]  # it is centred on the mean of these landmarks, and on that of their twins
    outward: float
    down: float
    width: float
    height: float


ACTION_UNITS = {
    1: Pull(scheme.LEFT_BROW[3:], 0, -1, 0.18, 0.15),  # inner brow raiser
    2: Pull(scheme.LEFT_BROW[:2], 0.1, -1, 0.2, 0.15),  # outer brow raiser
    4: Pull(scheme.LEFT_BROW[3:], -0.6, 0.8, 0.2, 0.14),  # brow lowerer
    6: Pull([scheme.JAW[2], scheme.LOWER_LIDS[0], scheme.NOSE_BASE[0]], 0.1, -0.6, 0.2, 0.16),  # cheek raiser
    9: Pull([scheme.NOSE_BASE[0], scheme.NOSE_BRIDGE[-1]], 0, -0.8, 0.12, 0.17),  # nose wrinkler
    10: Pull(scheme.OUTER_LIPS[1:3], 0, -0.8, 0.16, 0.12),  # upper lip raiser
    12: Pull(scheme.MOUTH_CORNERS[:1], 0.7, -0.7, 0.2, 0.19),  # lip corner puller
    26: Pull([scheme.OUTER_LIPS[-2], scheme.CHIN[1]], 0, 0.4, 0.28, 0.17),  # jaw drop
}


def expression_field(
    shape: tuple[int, ...], landmarks: np.ndarray, aus: Iterable[int], peak: float, rng: np.random.Generator
) -> np.ndarray:
    """How far each pixel of an upright face moves by the apex: float32 H×W×2, at most `peak` pixels."""
    grid, unit = pixel_grid(shape), scheme.eye_distance(landmarks)
    field = np.zeros_like(grid)
    for pull in (ACTION_UNITS[au] for au in aus):
        for side, points in ((-1, pull.left), (1, [scheme.MIRROR[point] for point in pull.left])):
            centre = landmarks[points].mean(axis=0) + rng.normal(0, 0.02 * unit, 2)
            reach = np.array([pull.width, pull.height]) * unit * rng.uniform(0.85, 1.2)
            direction = np.array([side * pull.outward, pull.down]) + rng.normal(0, 0.1, 2)
            field += bump(grid, centre, reach) * direction * rng.uniform(0.6, 1)
    return field * np.float32(peak / np.linalg.norm(field, axis=2).max())


def blink_field(shape: tuple[int, ...], landmarks: np.ndarray) -> np.ndarray:
    """Where each pixel of a face with shut eyes comes from, relative to itself: float32 H×W×2."""
    grid, unit = pixel_grid(shape), scheme.eye_distance(landmarks)
    field = np.zeros_like(grid)
    for eye in (landmarks[scheme.LEFT_EYE], landmarks[scheme.RIGHT_EYE]):
        (left, top), (right, bottom) = eye.min(axis=0), eye.max(axis=0)
        across = np.clip(1 - ((2 * grid[..., 0] - left - right) / (1.15 * (right - left))) ** 2, 0, 1)
        # The lid is stretched over the eye, and ends in an edge at the lower lid.
        down = np.interp(grid[..., 1], [top - 0.06 * unit, bottom, bottom + 2], [0, bottom - top + 1, 0])
        field[..., 1] -= across * down
    return field


def bump(grid: np.ndarray, centre: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """A Gaussian of height 1 over points of shape ...×2, as ...×1."""
    return np.exp(-0.5 * np.square((grid - centre) / reach).sum(axis=-1, keepdims=True))

"""From the cells' changes to the skin's own motion, without what is left of the head's."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mer_prep.face.head import priors
from mer_prep.spotting.events import REGIONS
from mer_prep.spotting.following.cells import CELL, CENTRES, UNIT

# Pixels of the view that the most mobile skin is expected to move. To find faint motion, cells must count by their
# precision, which a small size does. It also shrinks the result, so the regions' motion is measured with a large one.
FAINT, PLAIN = 0.08, 0.8
OTHER = 3.0  # times as far, the other half of the face may move, so that little of it leaks across
SHARED_NOISE, LEAST_NOISE = 8, 0.5  # pixels among which the blur spreads the noise of one, and its least variance
SLACK = 0.03  # pixels of the view by which any cell may err
HEAD = np.array([10, 10, 3, 3, 3, 30]) / UNIT  # deviations of the pose parameters, so large as to assume nothing
PLACES: dict[str, list[tuple[float, float]]] = {  # in eye distances from between the eyes
    "left brow": [(-0.3, -0.35), (-0.65, -0.35)],
    "right brow": [(0.3, -0.35), (0.65, -0.35)],
    "left cheek": [(-0.55, 0.55)],
    "right cheek": [(0.55, 0.55)],
    "nose": [(-0.2, 0.6), (0.2, 0.6)],
    "mouth": [(-0.4, 1.1), (0.4, 1.1), (0, 1.0), (0, 1.3)],
    "chin": [(0, 1.6)],
}
_MOBILE = (priors.mobility(CENTRES) > 0.25) & (np.abs(CENTRES[:, 0]) < 0.9) & (np.abs(CENTRES[:, 1] - 0.5) < 1.2)
_HALVES = [np.flatnonzero(_MOBILE & (side * (CENTRES[:, 1] - 0.1) > 0)) for side in (-1, 1)]
_PLACES = np.array([np.linalg.norm(CENTRES - at, axis=1).argmin() for name in REGIONS for at in PLACES[name]])
_ENDS = 2 * np.cumsum([len(cells) for cells in _HALVES])
# The columns of a path: x and y at the cells of the upper face, at those of the lower face, and at the `PLACES`.
HALVES, AT_PLACES = (slice(0, _ENDS[0]), slice(*_ENDS)), slice(_ENDS[1], None)
COLUMNS = int(_ENDS[1]) + 2 * len(_PLACES)


class _Prior(NamedTuple):
    covariance: np.ndarray  # of the skin's motion at all cells
    cells: np.ndarray  # at which it is wanted


def skin_steps(cells: np.ndarray, area: np.ndarray, design: np.ndarray) -> np.ndarray:
    """How far the skin moves in each of T frames, in eye distances: T×`COLUMNS`. `cells` is T×6×N, as in `Change`.

    It is the mean of a smooth field, given the cells and any step of the head. The weights are the same for all
    frames, so the noise of a frame enters with one step and leaves with the next.
    """
    used = np.flatnonzero(area > 0.25 * CELL**2)
    xx, xy, yy = cells[:, :3, used].mean(axis=0, dtype=float)
    ridge = 0.002 * (xx + yy) + 1
    spreads = np.linalg.inv(np.column_stack([xx + ridge, xy, xy, yy + ridge]).reshape(-1, 2, 2))
    pulls, gaps = cells[:, 3:5, used].T, cells[:, 5, used].T
    shifts = spreads @ pulls  # N×2×T
    unexplained = np.sort(gaps - (shifts * pulls).sum(axis=1))[:, len(cells) * 2 // 3].clip(0) / area[used]
    noise, each = np.zeros((len(used), 2, len(used), 2)), np.arange(len(used))
    noise[each, :, each] = SHARED_NOISE * (unexplained + LEAST_NOISE)[:, None, None] * spreads + SLACK**2 * np.eye(2)

    rows, head = _both_axes(used), design[used].reshape(-1, 6) * HEAD
    other = (noise.reshape(len(rows), -1) + head @ head.T).astype(np.float32)
    measured, steps = shifts.reshape(len(rows), -1).astype(np.float32), []
    for covariance, wanted in _priors():
        known = covariance[:, rows]
        steps.append(measured.T @ np.linalg.solve(known[rows] + other, known[_both_axes(wanted)].T))
    return np.hstack(steps) / UNIT


def region_sizes(places: np.ndarray) -> np.ndarray:
    """From the columns `AT_PLACES` of T displacements, the largest in each region: T×len(`REGIONS`)."""
    lengths = np.linalg.norm(places.reshape(len(places), -1, 2), axis=2)
    return np.maximum.reduceat(lengths, np.cumsum([0, *(len(PLACES[name]) for name in REGIONS[:-1])]), axis=1)


def _both_axes(cells: np.ndarray) -> np.ndarray:
    return (2 * cells[:, None] + [0, 1]).ravel()


@cache
def _priors() -> list[_Prior]:
    correlation = priors.skin_correlation(CENTRES, np.tile(np.eye(2), (len(CENTRES), 1, 1)))
    height = CENTRES[:, 1]
    upper, lower = np.interp(height, [0.3, 1], [1, OTHER]), np.interp(height, [-0.3, 0.1], [OTHER, 1])
    sizes = [(size * priors.mobility(CENTRES)).repeat(2).astype("f") for size in (FAINT * upper, FAINT * lower, PLAIN)]
    wanted = (*_HALVES, _PLACES)
    return [_Prior(correlation * np.outer(size, size), cells) for size, cells in zip(sizes, wanted, strict=True)]

"""Split the patches' shifts into a step of the head and a motion of the skin.

The skin's motion is a smooth field that is large only in some places. Its size is learnt place by place, so the pose
depends on the skin that stays still. Shifts are flattened to 2N.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mer_prep.face.head import priors
from mer_prep.face.head.tracker import Level, Sighting
from mer_prep.geometry.cholesky import inverse, solve
from mer_prep.geometry.median import middle

SIZINGS = 2  # of the expression, place by place, in each round
NEARBY = 0.15  # eye distances over which its size is pooled
STILL = 0.02  # of its possible motion, which is left to skin that seems to rest
LID_PLAY = 0.1  # of the expression's peak, by which lids and eyeballs move on their own
RIDGE = 1e-3 * np.eye(6)
LONE_DOUBT = 3  # times their own variance, for the patches of a single frame
NEW = 1.4  # noise deviations, from which the motion that no pattern explains is another expression


class Expected(NamedTuple):
    """The step that the head's inertia leads one to expect."""

    mean: np.ndarray
    covariance: np.ndarray


class Split(NamedTuple):
    step: np.ndarray
    shares: np.ndarray  # the size of the skin's motion at each patch, against its peak
    covariance: np.ndarray  # of the shifts that the step leaves
    trust: np.ndarray  # the precision that was given to the expected step


class Skin:
    """The skin under one level's patches."""

    def __init__(self, level: Level) -> None:
        self.points, self.lids = level.points[:, :2].astype(float), ~level.on_skin.repeat(2)
        self.mobility, self._axes = priors.mobility(self.points), level.patches.axes
        self._pooling = priors.pooling(self.points, NEARBY)

    def split(
        self,
        shifts: np.ndarray,
        design: np.ndarray,
        variance: np.ndarray,
        expected: Expected,
        peak: float,
        shares: np.ndarray,
        known: np.ndarray | None = None,
    ) -> Split:
        """One round, from a guess that the skin moves by `peak` times `shares`, and by any of K×2N `known` patterns."""
        noise, columns = variance + self.lids * (LID_PLAY * peak) ** 2, np.column_stack([design, shifts])
        mixes = None if known is None else known.T @ known
        for _ in range(SIZINGS):
            total = self.covariance(peak * shares, noise)
            solved = solve(total if mixes is None else total + mixes, columns)
            step, trust = _with_inertia(design.T @ solved[:, :6] + RIDGE, design.T @ solved[:, 6], expected)
            strain = solved @ np.array([*-step, 1], np.float32)
            shares = np.hypot(self.size(total @ strain - noise * strain) / peak, STILL * self.mobility)
        return Split(step, shares, total, trust)

    def lone_step(self, sighting: Sighting, patterns: np.ndarray, expected: Expected) -> np.ndarray:
        """The step in one frame, whose expression may be a mix of the K×N×2 `patterns`, a new one, or both."""
        shifts, design = sighting.shifts.along.ravel(), sighting.design.reshape(-1, 6)
        known = np.vecdot(self._axes, patterns[:, :, None]).reshape(len(patterns), -1).astype(np.float32)
        variance = LONE_DOUBT * sighting.shifts.variance.ravel() + 0.01**2
        both = np.column_stack([design, known.T])
        weighted = both.T * np.where(self.lids, 0.1, 1) / variance
        spread = inverse(weighted @ both + np.eye(both.shape[1]))
        fit = spread @ (weighted @ shifts)
        # The keys' poses are no more exact than this frame's.
        expected = Expected(expected.mean, expected.covariance + inverse(weighted[:6] @ design + RIDGE))
        if (peak := self.peak(shifts - both @ fit, variance)) < NEW * np.sqrt(middle(variance)):
            normal = inverse(spread[:6, :6])
            return _with_inertia(normal, normal @ fit[:6], expected)[0]
        return self.split(shifts, design, variance, expected, peak, self.mobility, known).step

    def covariance(self, size: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The covariance of the shifts of skin that moves by about `size` at each patch, plus the `noise` variance."""
        sizes = size.astype(np.float32).repeat(2)
        total = self._correlation * sizes
        total *= sizes[:, None]
        total.flat[:: len(total) + 1] += noise
        return total

    def size(self, shifts: np.ndarray) -> np.ndarray:
        """The root mean square length of the shifts around each patch."""
        return np.sqrt(self._pooling @ np.square(shifts).reshape(-1, 2).sum(axis=1))

    def peak(self, shifts: np.ndarray, variance: np.ndarray) -> float:
        return float(self.size(believed(shifts, variance)).max()) + 1e-9

    @cached_property
    def _correlation(self) -> np.ndarray:
        return priors.skin_correlation(self.points, self._axes)


def _with_inertia(normal: np.ndarray, pull: np.ndarray, expected: Expected) -> tuple[np.ndarray, np.ndarray]:
    """The step between that of these normal equations and the expected one, and the precision given to the latter."""
    spread = inverse(normal)
    gap = spread @ pull - expected.mean
    # A head may really move with its expression, so the measurement wins if it clearly disagrees with the prior.
    surprise = gap @ solve(expected.covariance + spread, gap)
    trust = inverse(expected.covariance) * min(1, 10 / (4 + surprise)) ** 4
    return solve(normal + trust, pull + trust @ expected.mean), trust


def believed(shifts: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The shifts, damped where skin without texture makes them unreliable."""
    return shifts / (1 + variance / (3 * middle(variance)))

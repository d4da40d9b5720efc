"""Goshtasby's local weighted mean: a smooth map that takes one set of points to another."""

import cv2
import numpy as np

from mer_prep.geometry.affine import pixel_grid, transform
from mer_prep.geometry.spline import doubled

# A closed mouth or a jaw line gives neighbours that nearly lie on a curve. Their quadratic would be unstable
# away from that curve, so it is regularised towards the quadratic of the whole face.
RIDGE = 0.01
SPARSE = 1.0  # the total weight below which the quadratic of the whole face takes over
OVERHANG, REACH = 0.2, 3.0  # beyond the points, in their standard deviations


class LocalWeightedMean:
    """Maps points of shape ...×2, so that `sources` go to about `targets`. Both are N×2."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, neighbours: int) -> None:
        self._centre, self._scale = sources.mean(axis=0), np.sqrt(sources.var(axis=0).mean())
        self._anchors = anchors = (sources - self._centre) / self._scale
        terms = _terms(anchors)
        self.affine = np.eye(3)
        self.affine[:2] = np.linalg.lstsq(np.column_stack([sources, terms[:, 0]]), targets)[0].T
        self._whole = np.linalg.lstsq(terms, targets)[0]

        distances = np.linalg.norm(anchors[:, None] - anchors, axis=2)
        near = distances.argsort(axis=1, kind="stable")[:, :neighbours]
        self._radii = np.take_along_axis(distances, near, axis=1)[:, -1]
        design = _terms((anchors[near] - anchors[:, None]) / self._radii[:, None, None])
        normal = design.mT @ design + RIDGE * np.diag([0, 1, 1, 1, 1, 1])
        self._local = np.linalg.solve(normal, design.mT @ (targets - terms @ self._whole)[near])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        scaled = (points.reshape(-1, 2) - self._centre) / self._scale
        # Extrapolating a quadratic far beyond its points folds the image. Outside the points, the difference from
        # the affine map is therefore taken from near their boundary, and fades with distance.
        outward = self._outward(scaled)
        distance = np.hypot(*outward.T)[:, None] + 1e-12
        near = scaled - outward * (1 - np.tanh(distance / OVERHANG) * OVERHANG / distance)
        departure = self._mean(near) - transform(self.affine, near * self._scale + self._centre)
        return transform(self.affine, points) + (departure * _falling(distance / REACH)).reshape(points.shape)

    def of_pixels(self, shape: tuple[int, ...]) -> np.ndarray:
        """Where each pixel of an image goes: float32 H×W×2. Every fourth pixel is computed, the rest interpolated."""
        margin = 16
        coarse = 4 * pixel_grid(tuple((side + 2 * margin) // 4 + 1 for side in shape[:2])) - margin
        return doubled(doubled(self(coarse).astype(np.float32)))[margin:, margin:][: shape[0], : shape[1]].copy()

    def invert(self, targets: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """The points near `guesses` that go to `targets`."""
        points, back = guesses.astype(float), np.linalg.inv(self.affine[:2, :2]).T
        for _ in range(12):
            points += 0.7 * (targets - self(points)) @ back
        return points

    def _mean(self, scaled: np.ndarray) -> np.ndarray:
        x, y = scaled.T.copy()
        total, summed = np.zeros(len(scaled)), np.zeros_like(scaled)
        for anchor, radius, local in zip(self._anchors, self._radii, self._local, strict=True):
            inside = np.flatnonzero((x - anchor[0]) ** 2 + (y - anchor[1]) ** 2 < radius**2)
            offsets = (scaled[inside] - anchor) / radius
            weight = _falling(np.hypot(*offsets.T))
            total[inside] += weight
            summed[inside] += weight[:, None] * (_terms(offsets) @ local)
        return _terms(scaled) @ self._whole + summed / (total + SPARSE * _falling(total / SPARSE))[:, None]

    def _outward(self, scaled: np.ndarray) -> np.ndarray:
        """The step to each point from the nearest one in the sources' convex hull."""
        corners = cv2.convexHull(self._anchors.astype(np.float32))[:, 0] @ [1, 1j]
        sides, steps = np.roll(corners, -1) - corners, (scaled @ [1, 1j])[:, None] - corners
        along = steps / sides
        steps -= along.real.clip(0, 1) * sides
        shortest = steps[np.arange(len(steps)), np.abs(steps).argmin(axis=1)] * (along.imag < 0).any(axis=1)
        return np.column_stack([shortest.real, shortest.imag])


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=-1)


def _falling(r: np.ndarray) -> np.ndarray:
    r = np.minimum(r, 1)
    return 1 - r * r * (3 - 2 * r)

"""Goshtasby's local weighted mean: a smooth map that takes one set of points to another."""

import numpy as np

# A closed mouth or a jaw line gives neighbours that nearly lie on a curve. Their quadratic would be wild
# away from it, so what the neighbours leave open follows the quadratic of the whole face.
RIDGE = 0.01
FADE = 0.5  # the total weight below which the affine map of the whole face takes over


class LocalWeightedMean:
    """Maps points of shape ...×2, so that `sources` go to about `targets`. Both are N×2."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, neighbours: int) -> None:
        self._centre, self._scale = sources.mean(axis=0), sources.std()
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
        flat = points.reshape(-1, 2).astype(float)
        scaled = (flat - self._centre) / self._scale
        x, y = scaled.T.copy()
        total, summed = np.zeros(len(flat)), np.zeros_like(flat)
        for anchor, radius, local in zip(self._anchors, self._radii, self._local, strict=True):
            inside = np.flatnonzero((x - anchor[0]) ** 2 + (y - anchor[1]) ** 2 < radius**2)
            offsets = (scaled[inside] - anchor) / radius
            weight = _falling(np.hypot(*offsets.T))
            total[inside] += weight
            summed[inside] += weight[:, None] * (_terms(offsets) @ local)
        summed += total[:, None] * (_terms(scaled) @ self._whole)
        fallback = FADE * _falling(np.minimum(total / FADE, 1))
        summed += fallback[:, None] * (flat @ self.affine[:2, :2].T + self.affine[:2, 2])
        return (summed / (total + fallback)[:, None]).reshape(points.shape)

    def invert(self, targets: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """The points near `guesses` that go to `targets`."""
        points, back = guesses.astype(float), np.linalg.inv(self.affine[:2, :2]).T
        for _ in range(12):
            points += 0.7 * (targets - self(points)) @ back
        return points


def _terms(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=-1)


def _falling(r: np.ndarray) -> np.ndarray:
    return 1 - r * r * (3 - 2 * r)

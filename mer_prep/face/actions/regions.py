"""How far each region of a face moved, in pixels and in plain words."""

from typing import NamedTuple

import numpy as np

from mer_prep.face import scheme

# The landmarks around whose mean a region lies, and its radius in eye distances. A pair is given by its left half.
PAIRED = {
    "brow": (scheme.LEFT_BROW[1:], 0.16),
    "upper eyelid": (scheme.UPPER_LIDS[:2], 0.06),
    "lower eyelid": (scheme.LOWER_LIDS[:2] * 3 + scheme.NOSE_BASE[:1], 0.07),
    "cheek": ([scheme.JAW[2], scheme.LOWER_LIDS[0], scheme.NOSE_BASE[0], scheme.MOUTH_CORNERS[0]], 0.18),
    "mouth corner": (scheme.MOUTH_CORNERS[:1], 0.12),
}
SINGLE = {
    "nose": ([*scheme.NOSE_BASE, *scheme.NOSE_RIDGE[2:]], 0.18),
    "upper lip": (scheme.OUTER_LIPS[2:5], 0.08),
    "lower lip": (scheme.OUTER_LIPS[8:11], 0.08),
    "chin": ([scheme.CHIN_TIP, scheme.OUTER_LIPS[9]], 0.16),
}
LEAST_PIXELS, LEAST_FRACTION = 0.25, 0.0025  # of the source, and of the eye distance: less than either may be noise
SLANT = 0.5  # a direction is named if it has at least this fraction of the motion in the other direction


class RegionMotion(NamedTuple):
    """A region's mean motion, in pixels of the source. Directions are those of the upright face in the picture."""

    region: str  # such as "the brow on the left of the picture"
    right: float
    down: float

    @property
    def pixels(self) -> float:
        return float(np.hypot(self.right, self.down))

    @property
    def words(self) -> str:
        """Such as "the brow on the left of the picture rose by 1.4 px"."""
        vertical = "lowered" if self.down > 0 else "rose"
        sideways = f"moved to the {'right' if self.right > 0 else 'left'}"
        parts = [(vertical, abs(self.down)), (sideways, abs(self.right))]
        named = [verb for verb, size in parts if size >= SLANT * max(abs(self.down), abs(self.right))]
        return f"{self.region} {' and '.join(named)} by {self.pixels:.1f} px"


def region_motions(flow: np.ndarray, landmarks: np.ndarray, scale: float = 1.0) -> list[RegionMotion]:
    """The regions that moved, the farthest first, from a crop's H×W×2 flow and its 68×2 landmarks.

    `scale` is the source's pixels for each of the crop's. Where the flow is exactly zero, it is taken to be masked.
    """
    distance = scheme.eye_distance(landmarks)
    regions = {f"the {name}": place for name, place in SINGLE.items()}
    for name, (left, radius) in PAIRED.items():
        regions[f"the {name} on the left of the picture"] = (left, radius)
        regions[f"the {name} on the right of the picture"] = ([scheme.MIRROR[point] for point in left], radius)
    motions = [
        RegionMotion(name, *(scale * _mean_near(flow, landmarks[points].mean(axis=0), radius * distance)).tolist())
        for name, (points, radius) in regions.items()
    ]
    least = max(LEAST_PIXELS, LEAST_FRACTION * distance * scale)
    return sorted((motion for motion in motions if motion.pixels >= least), key=lambda motion: -motion.pixels)


def _mean_near(flow: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """Zero if less than half of the disc is seen."""
    dx, dy = np.arange(flow.shape[1]) - centre[0], np.arange(flow.shape[0]) - centre[1]
    disc = flow[dx**2 + dy[:, None] ** 2 <= max(radius, 1) ** 2]
    seen = disc[disc.any(axis=1)]
    return seen.mean(axis=0, dtype=float) if 2 * len(seen) > len(disc) else np.zeros(2)

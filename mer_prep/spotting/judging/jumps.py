"""Compression artefacts in a path. A codec holds a block still while the head drifts, and then updates it at once."""

import numpy as np

from mer_prep.geometry.median import middle, quantile

ALONE = 3  # times as large as the two steps on each side
RARE, USUAL = 0.97, 2.2  # a quantile of a path's jolts, and how many times their median it is for plain noise


def without_jumps(path: np.ndarray) -> np.ndarray:
    """A T×K path without the steps that stand alone. Skin takes several frames to move."""
    steps = np.diff(path, axis=0, prepend=path[:1])
    sizes = np.linalg.norm(steps, axis=1)
    padded = np.pad(sizes, 2)
    around = np.max([padded[start : start + len(sizes)] for start in (0, 1, 3, 4)], axis=0)
    return np.cumsum(steps * (sizes <= ALONE * around)[:, None], axis=0)


def jumpiness(path: np.ndarray) -> float:
    """How large a path's rare jolts are, beyond its noise. Between them, the path may be wrong by about as much."""
    jolts = np.linalg.norm(np.diff(path, 3, axis=0), axis=1) / 2
    return max(0, quantile(jolts, RARE) - USUAL * middle(jolts)) if len(jolts) else 0

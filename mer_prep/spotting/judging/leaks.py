"""Learn how much of a blink, a nod and a turn shows in a person's skin, and take it out.

Eyelids pull at the brows, and a head whose depth is not quite known has parallax. Both are the same each time, so a
regression finds them. It is robust, since an expression may come with any of them.
"""

import numpy as np

from mer_prep.spotting.following.skin import AT_PLACES, COLUMNS
from mer_prep.spotting.judging.pulses import SMOOTHING, curvature, smoothed

SIZES = np.array([1, 170, 170])  # make a pixel of the lids and a radian of the head about alike
DOUBT = 0.07  # seconds of a cause of that size, which count as showing no leak
MEMORY = 60.0  # seconds
REACH = 0.3  # seconds. Over longer times, an expression and a turn coincide too often.
ROUNDS = 4


class Leaks:
    def __init__(self, rate: float) -> None:
        self._rate, self._normal, self._pull = rate, np.zeros((3, 3)), np.zeros((3, COLUMNS))

    def removed(self, path: np.ndarray, causes: np.ndarray, fresh: int) -> np.ndarray:
        """A T×`COLUMNS` path without the effect of T×3 `causes`: the lids, the nod and the turn.

        The first `fresh` samples will not be given again, so they are added to the running regression.
        """
        causes = causes * SIZES
        x, y = (curvature(smoothed(each, SMOOTHING * self._rate), self._rate, REACH) for each in (causes, path))
        effects = np.linalg.solve(self._normal + DOUBT * np.eye(3), self._pull)
        for _ in range(ROUNDS):
            misfit = np.square((y - x @ effects)[:, : AT_PLACES.start]).sum(axis=1)
            weighted = x.T / (1 + misfit / (3 * np.sort(misfit)[len(misfit) // 2] + 1e-12)) ** 2 / self._rate
            effects = np.linalg.solve(self._normal + weighted @ x + DOUBT * np.eye(3), self._pull + weighted @ y)
        kept = np.exp(-fresh / self._rate / MEMORY)
        self._normal = kept * self._normal + weighted[:, :fresh] @ x[:fresh]
        self._pull = kept * self._pull + weighted[:, :fresh] @ y[:fresh]
        return path - causes @ effects

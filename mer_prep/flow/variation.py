"""Chambolle's iteration for total variation, which smooths TV-L1's flow and an image's structure alike.

Call these kernels from Python only: numba's cache of a caller in another file would not notice an edit here.
"""

import numba
import numpy as np

STEP = 0.25
kernel = numba.njit(cache=True, fastmath=True, error_model="numpy")


def zero_dual(shape: tuple[int, ...]) -> np.ndarray:
    """The dual of an H×W field, with a leading row and column that stay zero: 2×(H+1)×(W+1)."""
    return np.zeros((2, shape[0] + 1, shape[1] + 1), np.float32)


@kernel
def smooth_towards(field: np.ndarray, dual: np.ndarray, target: np.ndarray, slack: np.float32) -> float:
    """One step on `field` and `dual`, in place. Returns the sum of the field's squared changes."""
    height, width = field.shape
    rate, one = np.float32(STEP) / slack, np.float32(1)
    change = np.float32(0)
    for y in range(height + 1):
        if y < height:
            row, aim = field[y], target[y]
            left, right, up, down = dual[0, y + 1], dual[0, y + 1, 1:], dual[1, y, 1:], dual[1, y + 1, 1:]
            for x in range(width):
                value = aim[x] + slack * (right[x] - left[x] + down[x] - up[x])
                change += (value - row[x]) * (value - row[x])
                row[x] = value
        if y > 0:  # the dual follows one row behind, while that row is still in the cache
            row, beside, below = field[y - 1], field[y - 1, 1:], field[min(y, height - 1)]
            across, down = dual[0, y, 1:], dual[1, y, 1:]
            for x in range(width - 1):
                dx, dy = rate * (beside[x] - row[x]), rate * (below[x] - row[x])
                shrink = one / (one + np.sqrt(dx * dx + dy * dy))
                across[x], down[x] = (across[x] + dx) * shrink, (down[x] + dy) * shrink
            dy = rate * (below[-1] - row[-1])
            down[-1] = (down[-1] + dy) / (one + abs(dy))
    return float(change)

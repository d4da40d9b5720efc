"""Linear systems whose matrix is a covariance or a precision."""

from functools import cache

import cv2
import numpy as np


def solve(system: np.ndarray, right: np.ndarray) -> np.ndarray:
    """As `np.linalg.solve`, several times faster, for a positive definite `system` and in its float type."""
    columns = right.reshape(len(right), -1).astype(system.dtype, copy=False)
    done, solution = cv2.solve(system, columns, flags=cv2.DECOMP_CHOLESKY)
    if not done:  # rounding errors have made the matrix indefinite
        solution = np.linalg.lstsq(system, columns)[0]
    return solution.reshape(right.shape)


def inverse(system: np.ndarray) -> np.ndarray:
    return solve(system, _identity(len(system)))


_identity = cache(np.eye)

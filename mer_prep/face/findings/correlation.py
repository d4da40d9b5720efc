"""Pearson's correlation, as a dot product."""

import numpy as np


def standardised(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """With a mean of 0 and a length of 1 along the axis. Values that are all equal give zeros."""
    centred = values - values.mean(axis=axis, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=axis, keepdims=True) + 1e-6)

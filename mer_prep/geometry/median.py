"""Medians and quantiles for inner loops. numpy's own also import `numpy.ma`, which takes as long as finding a face."""

import numpy as np


def middle(values: np.ndarray) -> float:
    """The upper median, at a fraction of what `np.median` costs on a small array."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def quantile(values: np.ndarray, share: float) -> float:
    """The value that this share of the others lie below."""
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])

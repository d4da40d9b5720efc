"""Medians and quantiles for inner loops. numpy's versions import `numpy.ma`, which is as slow as finding a face."""

import numpy as np


def middle(values: np.ndarray) -> float:
    """The upper median, at a fraction of what `np.median` costs on a small array."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def median_along_first_axis(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def quantile(values: np.ndarray, fraction: float) -> float:
    """The value that is above this fraction of the others."""
    rank = round(fraction * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])

"""A median for inner loops."""

import numpy as np


def middle(values: np.ndarray) -> float:
    """The upper median, at a fraction of what `np.median` costs on a small array."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])

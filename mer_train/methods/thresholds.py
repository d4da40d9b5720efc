"""The score above which a flag is best predicted, as judged by F1."""

import numpy as np

CANDIDATES = np.linspace(0.1, 0.7, 31)
SOFTNESS = 0.04  # A score this near to a threshold counts partly as above it, and partly as below.
PREFERENCE = 30


def f1_threshold(scores: np.ndarray, flags: np.ndarray) -> float:
    """`scores` estimate `flags` as 0 and 1, and come from models that did not learn from them.

    A rare flag has a jagged curve of F1, whose peak is mostly luck. So the curve is smoothed, and the candidates near
    its peak are averaged.
    """
    above = 1 / (1 + np.outer(np.exp(CANDIDATES / SOFTNESS), np.exp(-scores.clip(-1, 2) / SOFTNESS)))
    if not flags.any():
        return float(CANDIDATES[-1])
    f1 = 2 * above[:, flags].sum(axis=1) / (above.sum(axis=1) + flags.sum())
    return float(np.average(CANDIDATES, weights=(f1 / f1.max()) ** PREFERENCE))

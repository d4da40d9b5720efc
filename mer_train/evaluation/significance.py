"""Whether two experiments on the same clips differ by more than chance."""

from collections.abc import Sequence

import numpy as np

from mer_train.evaluation.counts import scores

PERMUTATIONS = 9999


def paired_p(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p-value of the difference in UF1, from each experiment's subjects×seeds×5×K counts.

    If the two are alike, then swapping their predictions for any subjects gives an equally likely difference.
    """
    first, second = first.mean(axis=1), second.mean(axis=1)
    swaps = np.random.default_rng(0).integers(0, 2, (1 + PERMUTATIONS, len(first))).astype(float)
    swaps[0] = 0
    moved = np.tensordot(swaps, second - first, 1)
    differences = np.abs(scores(first.sum(axis=0) + moved)["uf1"] - scores(second.sum(axis=0) - moved)["uf1"])
    return float(np.mean(differences >= differences[0] - 1e-12))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for the number of tests."""
    order, corrected = np.argsort(p_values), np.zeros(len(p_values))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected.tolist()

"""Scores from counts that can be summed over any clips. Labels are flags, for classes and action units alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def count(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """From ...×K flags to ...×5×K counts: hits, true flags, predicted flags, clips with no error, and clips."""
    right = (true == predicted).all(axis=-1, keepdims=True)
    return np.stack(np.broadcast_arrays(true & predicted, true, predicted, right, True), axis=-2)


def grouped(true: np.ndarray, predicted: np.ndarray, groups: Sequence[str]) -> dict[str, np.ndarray]:
    """From N×K and seeds×N×K flags to each group's seeds×5×K counts, in the order of the groups' names."""
    (names, members), counts = np.unique(groups, return_inverse=True), count(true, predicted)
    return {name: counts[:, members == number].sum(axis=1) for number, name in enumerate(names.tolist())}


def stacked(true: np.ndarray, predicted: np.ndarray, groups: Sequence[str]) -> np.ndarray:
    """The counts of `grouped`, as groups×seeds×5×K."""
    return np.stack(list(grouped(true, predicted, groups).values()))


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From ...×5×K counts to ...×K scores. A score whose denominator is 0 is 0."""
    hits, true, predicted, _, _ = np.moveaxis(counts, -2, 0)
    ratios = {"precision": (hits, predicted), "recall": (hits, true), "f1": (2 * hits, true + predicted)}
    return {name: above / np.where(below, below, 1) for name, (above, below) in ratios.items()}


def scores(counts: np.ndarray) -> dict[str, Any]:
    """Accuracy, UF1 (mean F1) and UAR (mean recall) of ...×5×K counts. The means are over classes that occur."""
    each, occurring = class_scores(counts), np.maximum(np.count_nonzero(counts[..., 1, :], axis=-1), 1)
    return {
        "accuracy": counts[..., 3, 0] / counts[..., 4, 0],
        "uf1": each["f1"].sum(axis=-1) / occurring,
        "uar": each["recall"].sum(axis=-1) / occurring,
    }

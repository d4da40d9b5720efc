"""Scores of predictions that are pooled over all folds."""

import numpy as np


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def scores(matrix: np.ndarray) -> dict[str, float]:
    """Accuracy, UF1 (the mean of the classes' F1) and UAR (the mean of their recall)."""
    hits, true, predicted = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    return {
        "accuracy": float(hits.sum() / matrix.sum()),
        "uf1": float(np.mean(2 * hits / (true + predicted))),
        "uar": float(np.mean(hits / true)),
    }

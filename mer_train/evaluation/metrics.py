"""Scores of predictions that are pooled over all folds, and how sure they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

SCORES = {"accuracy": "accuracy", "uf1": "UF1", "uar": "UAR"}
RESAMPLES = 2000


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(matrices: np.ndarray) -> dict[str, np.ndarray]:
    """From ...×K×K counts to ...×K scores. A score whose denominator is 0 is 0."""
    hits, true, predicted = matrices.diagonal(axis1=-2, axis2=-1), matrices.sum(axis=-1), matrices.sum(axis=-2)
    return {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(true, 1),
        "f1": 2 * hits / np.maximum(true + predicted, 1),
    }


def scores(matrices: np.ndarray) -> dict[str, Any]:
    """Accuracy, UF1 (mean F1) and UAR (mean recall) of ...×K×K counts. The means are over classes that occur."""
    each, occurring = class_scores(matrices), np.count_nonzero(matrices.sum(axis=-1), axis=-1)
    return {
        "accuracy": matrices.trace(axis1=-2, axis2=-1) / matrices.sum(axis=(-2, -1)),
        "uf1": each["f1"].sum(axis=-1) / occurring,
        "uar": each["recall"].sum(axis=-1) / occurring,
    }


def grouped_confusion(
    labels: np.ndarray, predicted: np.ndarray, classes: int, groups: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """From seeds×N predictions to the groups' names and groups×seeds×K×K counts."""
    names, members = np.unique(groups, return_inverse=True)
    masks = [members == group for group in range(len(names))]
    return names.tolist(), np.array([[confusion(labels[m], seed[m], classes) for seed in predicted] for m in masks])


def bootstrap(by_subject: np.ndarray) -> dict[str, np.ndarray]:
    """Each score's mean over seeds, in resamples of the subjects. Equally many subjects are resampled alike."""
    count = len(by_subject)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return {name: values.mean(axis=1) for name, values in scores(np.tensordot(draws, by_subject, 1)).items()}


def interval(resampled: np.ndarray) -> list[float]:
    return np.quantile(resampled, [0.025, 0.975]).tolist()


def evaluate(
    labels: np.ndarray, predicted: np.ndarray, classes: list[str], subjects: Sequence[str], datasets: Sequence[str]
) -> dict[str, Any]:
    """All scores of seeds×N predictions, as `metrics.json` holds them."""
    people, by_subject = grouped_confusion(labels, predicted, len(classes), subjects)
    sources, by_dataset = grouped_confusion(labels, predicted, len(classes), datasets)
    by_seed = by_subject.sum(axis=0)
    pooled, counts = _describe(by_seed), np.bincount(labels, minlength=len(classes))
    each = {name: values.mean(axis=0) for name, values in class_scores(by_seed).items()}
    return pooled | {
        "subjects": len(people),
        "classes": classes,
        "interval": {name: interval(values) for name, values in bootstrap(by_subject).items()},
        "spread": {name: float(v.std(ddof=1)) if len(v) > 1 else None for name, v in scores(by_seed).items()},
        # The accuracy of always naming the largest class, and the UF1 and UAR of guessing in the classes' shares.
        "chance": dict.fromkeys(SCORES, 1 / np.count_nonzero(counts)) | {"accuracy": counts.max() / counts.sum()},
        "seeds": [
            {"seed": seed, **scores(matrix), "confusion": matrix.tolist()} for seed, matrix in enumerate(by_seed)
        ],
        "per_class": {
            name: {"clips": int(counts[index])} | {score: values[index] for score, values in each.items()}
            for index, name in enumerate(classes)
        },
        "per_dataset": dict(zip(sources, map(_describe, by_dataset), strict=True)),
        "per_subject": dict(zip(people, map(_describe, by_subject), strict=True)),
    }


def _describe(by_seed: np.ndarray) -> dict[str, Any]:
    means = {name: float(values.mean()) for name, values in scores(by_seed).items()}
    return means | {"clips": int(by_seed[0].sum()), "confusion": by_seed.mean(axis=0).tolist()}

"""Scores of predictions that are pooled over all folds, and their confidence intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mer_train.data.targets import Target
from mer_train.evaluation.counts import class_scores, count, scores, stacked

RESAMPLES = 2000


def bootstrap(by_subject: np.ndarray) -> dict[str, np.ndarray]:
    """Each score's mean over seeds, in resamples of the subjects. The draws depend only on their number."""
    number = len(by_subject)
    draws = np.random.default_rng(0).multinomial(number, np.full(number, 1 / number), RESAMPLES).astype(float)
    return {name: values.mean(axis=1) for name, values in scores(np.tensordot(draws, by_subject, 1)).items()}


def interval(resampled: np.ndarray) -> list[float]:
    return np.quantile(resampled, [0.025, 0.975]).tolist()


def evaluate(
    target: Target, true: np.ndarray, predicted: np.ndarray, subjects: Sequence[str], datasets: Sequence[str]
) -> dict[str, Any]:
    """All scores of seeds×N×K flags, as `metrics.json` holds them."""

    def describe(true: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
        means = {name: float(values.mean()) for name, values in scores(count(true, predicted).sum(axis=1)).items()}
        confusion = None if target.multilabel else (true.T @ predicted.mean(axis=0)).tolist()
        return means | {"clips": len(true), "confusion": confusion}

    def by_group(groups: Sequence[str]) -> dict[str, Any]:
        masks = {name: np.equal(groups, name) for name in sorted(set(groups))}
        return {name: describe(true[mask], predicted[:, mask]) for name, mask in masks.items()}

    by_subject = stacked(true, predicted, subjects)
    by_seed = by_subject.sum(axis=0)
    each = {name: values.mean(axis=0) for name, values in class_scores(by_seed).items()}
    return describe(true, predicted) | {
        "subjects": len(by_subject),
        "classes": target.classes,
        "interval": {name: interval(values) for name, values in bootstrap(by_subject).items()},
        "spread": {name: float(v.std(ddof=1)) if len(v) > 1 else None for name, v in scores(by_seed).items()},
        "chance": _chance(target, true),
        "seeds": [
            {"seed": seed, **{name: float(value) for name, value in scores(by_seed[seed]).items()}}
            | {"confusion": None if target.multilabel else (true.T @ flags.astype(int)).tolist()}
            for seed, flags in enumerate(predicted)
        ],
        "per_class": {
            name: {"clips": int(true[:, index].sum())} | {score: float(values[index]) for score, values in each.items()}
            for index, name in enumerate(target.classes)
        },
        "per_dataset": by_group(datasets),
        "per_subject": by_group(subjects),
    }


def _chance(target: Target, true: np.ndarray) -> dict[str, float]:
    """The accuracy of always predicting the commonest label, and the UF1 and UAR of guessing by class frequency.

    For action units, the UF1 is that of always predicting all of them, which is higher.
    """
    guessing = float(true.mean(axis=0).sum() / max(np.count_nonzero(true.any(axis=0)), 1))
    always = float(scores(count(true, np.ones_like(true)).sum(axis=0))["uf1"])
    commonest = int(np.unique(true, axis=0, return_counts=True)[1].max())
    return {"accuracy": commonest / len(true), "uf1": always if target.multilabel else guessing, "uar": guessing}

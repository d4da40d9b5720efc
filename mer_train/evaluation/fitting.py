"""Train on some clips and predict others. Only here is a method given its samples, and never a tested clip's label."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mer_train.data.preparation import Candidate
from mer_train.evaluation.folds import Fold
from mer_train.methods import base
from mer_train.methods.base import Model, Run, Split


@dataclass
class Tested:
    """`earlier` has the probabilities after fewer epochs, by their number."""

    probabilities: np.ndarray
    heatmaps: np.ndarray | None = None
    losses: dict[str, list[float]] = field(default_factory=dict)
    earlier: dict[int, np.ndarray] = field(default_factory=dict)


def fit_and_predict(candidate: Candidate, folds: Sequence[Fold], run: Run, stops: Collection[int] = ()) -> list[Tested]:
    """Predicts the main views, also after the numbers of epochs in `stops` if the method can."""
    samples, run, main = candidate.samples, replace(run, settings=candidate.settings), candidate.samples.main
    splits, seen = [], []
    for fold in folds:
        training, classes = samples.subset(fold.training[candidate.clips]), np.arange(run.classes)
        if not run.multilabel:
            classes, labels = np.unique(training.labels, return_inverse=True)
            training = replace(training, labels=labels)
        splits.append(Split(training, samples.inputs.subset(fold.tested[candidate.clips] & main)))
        seen.append(classes)

    # With one class there is nothing to learn.
    results = [Tested(np.ones((len(split.tested), 1))) for split in splits]
    due = [index for index, classes in enumerate(seen) if len(classes) > 1]
    if due and base.shares_work(run.method):
        for index, values in zip(due, base.predict_splits(samples.inputs, [splits[i] for i in due], run), strict=True):
            results[index] = Tested(values)
    else:
        for index in due:
            results[index] = _test(splits[index], replace(run, classes=len(seen[index]), losses={}), stops)

    for result, classes in zip(results, seen, strict=True):
        spread = np.eye(run.classes)[classes]  # a class that was not trained on gets 0
        result.probabilities = result.probabilities @ spread
        result.earlier = {epochs: values @ spread for epochs, values in result.earlier.items()}
    return results


def _test(split: Split, run: Run, stops: Collection[int]) -> Tested:
    earlier = {}

    def after_epoch(epochs: int, model: Callable[[], Model]) -> None:
        if epochs in stops:
            earlier[epochs] = base.predict(model(), split.tested, run).probabilities

    model = base.fit(split.training, replace(run, after_epoch=after_epoch if stops else None))
    return Tested(*base.predict(model, split.tested, run), run.losses, earlier)

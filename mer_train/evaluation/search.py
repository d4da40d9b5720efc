"""Choose among settings by nested cross-validation, on subjects that are held out from the training ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError
from mer_train.data.preparation import Candidate
from mer_train.data.selection import Selection
from mer_train.evaluation.counts import count, scores
from mer_train.evaluation.fitting import fit_and_predict
from mer_train.evaluation.folds import Fold
from mer_train.methods.base import DivergedError, Run

INNER_FOLDS = 5


class Choice(NamedTuple):
    """The index of a candidate, and its UF1 over the inner folds. With one candidate there is no score."""

    candidate: int
    uf1: float


def choose(selection: Selection, candidates: list[Candidate], trainings: list[np.ndarray], run: Run) -> list[Choice]:
    """A choice for each mask of training clips, made on those clips alone. In a tie, the first candidate wins."""
    if len(candidates) == 1:
        return [Choice(0, np.nan)] * len(trainings)
    people = selection.people
    inner = [_inner_folds(people, training) for training in trainings]
    found = np.full((len(trainings), len(candidates)), -np.inf)
    for index, probabilities in _try_each(candidates, [fold for folds in inner for fold in folds], run):
        answers = iter(probabilities)
        for row, folds in enumerate(inner):
            counts = (count(selection.flags[fold.tested], selection.target.decide(next(answers))) for fold in folds)
            found[row, index] = scores(np.concatenate(list(counts)).sum(axis=0))["uf1"]
    if np.isinf(found).all():
        raise DivergedError.of(run)
    return [Choice(int(row.argmax()), float(row.max())) for row in found]


def _inner_folds(people: np.ndarray, training: np.ndarray) -> list[Fold]:
    trained = np.unique(people[training])
    if len(trained) < 2:
        raise InputError(
            "a search holds out some of the training subjects, so each fold needs at least two of them. "
            "Add subjects, or give fixed values with --set."
        )
    held_out = (np.isin(people, trained[first::INNER_FOLDS]) for first in range(min(INNER_FOLDS, len(trained))))
    return [Fold(training & ~mask, training & mask) for mask in held_out]


def _try_each(candidates: list[Candidate], folds: Sequence[Fold], run: Run) -> Iterator[tuple[int, list[np.ndarray]]]:
    """The probabilities in each fold, from each candidate that does not diverge.

    Among candidates that differ only in `epochs`, only the longest is trained. Its earlier epochs give the others.
    """
    epochs = [getattr(candidate.settings, "epochs", 0) for candidate in candidates]
    rest = [repr(candidate.settings.model_dump(exclude={"epochs"})) for candidate in candidates]
    waiting = sorted(range(len(candidates)), key=epochs.__getitem__)
    while waiting:
        longest = waiting.pop()
        shorter = {epochs[index]: index for index in waiting if rest[index] == rest[longest]}
        try:
            results = fit_and_predict(candidates[longest], folds, run, shorter)
        except DivergedError:
            continue
        yield longest, [result.probabilities for result in results]
        for stop, index in shorter.items():
            if all(stop in result.earlier for result in results):
                waiting.remove(index)
                yield index, [result.earlier[stop] for result in results]

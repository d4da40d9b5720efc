"""Leave one subject out: each clip is predicted by a model that has seen nothing of its subject."""

import multiprocessing
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from mer_train.catalog import Settings


@dataclass(frozen=True)
class Problem:
    """`labels` and `subjects` are whole numbers from 0, one for each of `inputs`."""

    module: str
    settings: Settings
    device: str
    inputs: np.ndarray
    labels: np.ndarray
    subjects: np.ndarray

    def predict_fold(self, seed: int, subject: int) -> np.ndarray:
        """Probabilities for one subject's clips. A class that only this subject has gets 0."""
        held_out = self.subjects == subject
        seen, labels = np.unique(self.labels[~held_out], return_inverse=True)
        probabilities = np.zeros((held_out.sum(), self.labels.max() + 1))
        if len(seen) == 1:
            probabilities[:, seen] = 1
        else:
            fit = import_module(self.module).fit
            predict = fit(self.inputs[~held_out], labels, len(seen), self.settings, seed, self.device)
            probabilities[:, seen] = predict(self.inputs[held_out])
        return probabilities


def cross_predict(problem: Problem, seeds: int, workers: int) -> np.ndarray:
    """Probabilities for every seed and clip: seeds×N×classes. They do not depend on `workers`."""
    folds = [(seed, subject) for seed in range(seeds) for subject in range(problem.subjects.max() + 1)]
    probabilities = np.zeros((seeds, len(problem.labels), problem.labels.max() + 1))

    def collect(results: Iterable[np.ndarray]) -> None:
        for done, ((seed, subject), result) in enumerate(zip(folds, results, strict=True), 1):
            probabilities[seed, problem.subjects == subject] = result
            live = sys.stderr.isatty() and done < len(folds)
            print(f"fold {done} of {len(folds)}", end="\r" if live else "\n", file=sys.stderr, flush=True)

    if workers == 1:
        collect(problem.predict_fold(*fold) for fold in folds)
    else:
        # Neither CUDA nor OpenMP survives a fork.
        with ProcessPoolExecutor(min(workers, len(folds)), multiprocessing.get_context("spawn")) as pool:
            collect(pool.map(problem.predict_fold, *zip(*folds, strict=True)))
    return probabilities

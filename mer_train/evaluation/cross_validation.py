"""Cross-validation: each clip is predicted by a model that has seen nothing of its fold."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Samples
from mer_train.methods import base
from mer_train.methods.base import Run
from mer_train.methods.registry import find_method
from mer_train.storage.arrays import load_arrays, save_arrays

ALONE_SECONDS = 3  # a method that is done by then is not worth starting processes for
LOSSES = "losses/"


@dataclass(frozen=True)
class CrossValidation:
    """`folds` has, for each sample, the number of its clip's fold. Finished folds are kept in `folder`."""

    run: Run
    samples: Samples
    folds: np.ndarray
    folder: Path

    def path(self, seed: int, fold: int) -> Path:
        return self.folder / f"{seed}-{fold}.npz"

    def run_fold(self, seed: int, fold: int) -> None:
        """Predict the main views of one fold's clips. A class that only this fold has gets 0."""
        training = self.samples.subset(self.folds != fold)
        held_out = self.samples.inputs.subset((self.folds == fold) & self.samples.main)
        seen, labels = np.unique(training.labels, return_inverse=True)
        result = {"probabilities": np.zeros((len(held_out), self.run.classes))}
        if len(seen) == 1:
            result["probabilities"][:, seen] = 1
        else:
            run = replace(self.run, classes=len(seen), seed=seed, losses={})
            model = base.fit(replace(training, labels=labels), run)
            result["probabilities"][:, seen], heatmaps = base.predict(model, held_out, run)
            result |= {LOSSES + stage: np.array(losses) for stage, losses in run.losses.items()}
            if heatmaps is not None and seed == 0:
                result["heatmaps"] = heatmaps
        save_arrays(self.path(seed, fold), result)


class Outcome(NamedTuple):
    """`probabilities` is seeds×clips×classes, `losses` is by seed, fold and stage, and `heatmaps` by clip."""

    probabilities: np.ndarray
    losses: dict[tuple[int, int, str], np.ndarray]
    heatmaps: dict[int, np.ndarray]


def cross_predict(problem: CrossValidation, seeds: int, workers: int) -> Outcome:
    """The outcome does not depend on `workers`, nor on how often the run was interrupted."""
    folds = problem.folds[problem.samples.main]
    jobs = [(seed, fold) for seed in range(seeds) for fold in range(folds.max() + 1)]
    due = [job for job in jobs if load_arrays(problem.path(*job)) is None]
    if resumed := len(jobs) - len(due):
        print(f"resuming: {resumed} of {len(jobs)} folds were finished", file=sys.stderr)
    start = time.monotonic()
    for count, _ in enumerate(_run(problem, due, workers), 1):
        left = timedelta(seconds=round((time.monotonic() - start) / count * (len(due) - count)))
        line = f"fold {resumed + count} of {len(jobs)}" + f", about {left} left" * (count < len(due))
        live = sys.stderr.isatty()
        print(line + "\x1b[K" * live, end="\r" if live and count < len(due) else "\n", file=sys.stderr, flush=True)

    outcome = Outcome(np.zeros((seeds, len(folds), problem.run.classes)), {}, {})
    for seed, fold in jobs:
        if (result := load_arrays(problem.path(seed, fold))) is None:
            raise InputError(f"{problem.path(seed, fold)} was removed while it was in use. Run again.")
        outcome.probabilities[seed, folds == fold] = result.pop("probabilities")
        outcome.heatmaps.update(zip(np.flatnonzero(folds == fold), result.pop("heatmaps", ()), strict=False))
        outcome.losses.update({(seed, fold, name.removeprefix(LOSSES)): losses for name, losses in result.items()})
    return outcome


def _run(problem: CrossValidation, jobs: list[tuple[int, int]], workers: int) -> Iterator[Any]:
    """Yields once for each finished fold."""
    waiting = list(jobs)
    deadline = time.monotonic() + (0 if find_method(problem.run.method).network else ALONE_SECONDS)
    while waiting and (min(workers, len(waiting)) == 1 or time.monotonic() < deadline):
        problem.run_fold(*waiting.pop(0))
        yield None
    if not waiting:
        return
    # Neither CUDA nor OpenMP survives a fork.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(min(workers, len(waiting)), context, _follow, (lifeline,)) as pool:
        try:
            for future in as_completed([pool.submit(problem.run_fold, *job) for job in waiting]):
                yield future.result()
        except BrokenProcessPool as error:
            raise InputError(
                "a worker was killed, perhaps for lack of memory. Run again with fewer --workers: "
                "finished folds are kept."
            ) from error
        finally:
            held.close()


def _follow(lifeline: Any) -> None:
    """End this worker as soon as the main process closes the pipe or dies, even in the middle of a fold."""

    def wait() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()

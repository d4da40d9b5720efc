"""Cross-validation: each clip is predicted by a model that has seen nothing of its fold.

Kept folds are addressed by the code of this module and of what it imports, so all that decides a prediction is here.
"""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError
from mer_train.data.samples import Samples
from mer_train.data.selection import Selection, prepare_samples
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.evaluation.workers import run_jobs
from mer_train.methods import base
from mer_train.nn.devices import choose_device, default_workers, device_name
from mer_train.progress import fold_progress
from mer_train.request import Request, Resources
from mer_train.storage.fold_cache import Fold, FoldCache
from mer_train.storage.inputs_file import inputs_file

LOSSES = "losses/"


@dataclass(frozen=True)
class CrossValidation:
    """`folds` has, for each sample, the number of its clip's fold."""

    run: base.Run
    samples: Samples
    folds: np.ndarray

    def run_fold(self, fold: Fold) -> dict[str, np.ndarray]:
        """Predict the main views of one fold's clips. A class that only this fold has gets 0."""
        training = self.samples.subset(self.folds != fold.number)
        held_out = self.samples.inputs.subset((self.folds == fold.number) & self.samples.main)
        seen, labels = np.unique(training.labels, return_inverse=True)
        result = {"probabilities": np.zeros((len(held_out), self.run.classes))}
        result["device"] = np.array(device_name(self.run.device))
        if len(seen) == 1:
            result["probabilities"][:, seen] = 1
        else:
            run = replace(self.run, classes=len(seen), seed=fold.seed, losses={})
            model = base.fit(replace(training, labels=labels), run)
            result["probabilities"][:, seen], heatmaps = base.predict(model, held_out, run)
            result |= {LOSSES + phase: np.array(losses) for phase, losses in run.losses.items()}
            if heatmaps is not None and fold.seed == 0:
                result["heatmaps"] = heatmaps
        return result


class Outcome(NamedTuple):
    """`probabilities` is seeds×clips×classes, `losses` is by seed, fold's name and phase, and `heatmaps` by clip.

    `devices` counts the folds that each device trained, in this run or an earlier one.
    """

    probabilities: np.ndarray
    losses: dict[tuple[int, str, str], np.ndarray]
    heatmaps: dict[int, np.ndarray]
    devices: Counter[str]


def cross_predict(selection: Selection, request: Request, resources: Resources, cache: FoldCache) -> Outcome:
    """The outcome does not depend on the number of workers, nor on how often the run was interrupted."""
    protocol, classes = PROTOCOLS[request.protocol], len(selection.classes)
    names, numbers = np.unique([protocol.fold(clip) for clip in selection.clips], return_inverse=True)
    if len(names) < 2:
        raise InputError(
            f"{selection.feature.path.parent} has {len(selection.clips)} labelled clips for this task, of {classes} "
            f"classes and one {protocol.unit}. Leaving one {protocol.unit} out takes at least two of each."
        )
    folds = [Fold(seed, number) for seed in range(request.seeds) for number in range(len(names))]
    # They stay in memory, so that nothing that another run does to the cache can disturb this one.
    results = {fold: result for fold in folds if (result := cache.load(fold)) is not None}
    with fold_progress(len(folds), len(results)) as advance:
        if due := [fold for fold in folds if fold not in results]:
            device = choose_device(resources.device, request.method)
            run = base.Run(request.method, request.settings, classes, 0, device, weights=resources.weights)
            workers = resources.workers or default_workers(device)
            with inputs_file(cache.home) as path:
                samples, owners = prepare_samples(selection, request, path)
                validation = CrossValidation(run, samples, numbers[owners])
                with closing(run_jobs(validation.run_fold, due, workers, request.method)) as finished:
                    for fold, result in finished:
                        cache.save(fold, result)
                        results[fold] = result
                        advance()

    outcome = Outcome(np.zeros((request.seeds, len(numbers), classes)), {}, {}, Counter())
    for fold in folds:
        result, clips = results[fold], np.flatnonzero(numbers == fold.number)
        outcome.probabilities[fold.seed, clips] = result.pop("probabilities")
        outcome.heatmaps.update(zip(clips, result.pop("heatmaps", ()), strict=False))
        outcome.devices[str(result.pop("device"))] += 1
        for key, losses in result.items():
            outcome.losses[fold.seed, str(names[fold.number]), key.removeprefix(LOSSES)] = losses
    return outcome

"""Cross-validation: each clip is predicted by a model that has seen nothing of its fold.

The key of a cached fold is a hash of this module and its imports, so they must include all that decides a prediction.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from mer_train.data.preparation import Candidate, prepare_candidates
from mer_train.data.selection import Selection
from mer_train.data.targets import Target
from mer_train.evaluation.fitting import fit_and_predict
from mer_train.evaluation.folds import Fold
from mer_train.evaluation.search import choose
from mer_train.evaluation.workers import run_jobs
from mer_train.methods.base import Run, shares_work
from mer_train.methods.settings import MethodSettings
from mer_train.nn.devices import choose_device, default_workers, device_name
from mer_train.progress import fold_progress
from mer_train.request import Request, Resources
from mer_train.storage.fold_cache import FoldCache, FoldKey, FoldResult
from mer_train.storage.inputs_file import inputs_file

FOLDS_AT_ONCE = 300  # for a method whose folds share work


@dataclass(frozen=True)
class CrossValidation:
    selection: Selection
    candidates: list[Candidate]
    folds: list[Fold]
    run: Run

    def run_folds(self, keys: Sequence[FoldKey]) -> dict[FoldKey, FoldResult]:
        """The folds are of one seed."""
        run, results = replace(self.run, seed=keys[0].seed), {}
        folds = [self.folds[key.number] for key in keys]
        choices = choose(self.selection, self.candidates, [fold.training for fold in folds], run)
        # Each chosen candidate is run on all folds. Rounding depends on which folds share work, and the other folds'
        # choices have seen this fold's labels. Grouping the folds by their choices would let those labels leak.
        indices = {choice.candidate for choice in choices}
        tests = {index: fit_and_predict(self.candidates[index], folds, run) for index in indices}
        for place, (key, choice) in enumerate(zip(keys, choices, strict=True)):
            test = tests[choice.candidate][place]
            heatmaps = None if key.seed else test.heatmaps
            results[key] = FoldResult(test.probabilities, heatmaps, test.losses, device_name(run.device), *choice)
        return results


def new_run(request: Request, settings: MethodSettings, target: Target, resources: Resources, seed: int = 0) -> Run:
    device, classes = choose_device(resources.device, request.network), len(target.classes)
    place = device, resources.threads, resources.weights
    return Run(request.method, settings, classes, seed, *place, target.multilabel, request.factory)


def cross_predict(
    selection: Selection, folds: list[Fold], request: Request, resources: Resources, cache: FoldCache
) -> dict[FoldKey, FoldResult]:
    """The results depend neither on the number of workers, nor on how often the run was interrupted."""
    keys = [FoldKey(seed, number) for seed in range(request.seeds) for number in range(len(folds))]
    # They stay in memory, so that nothing that another run does to the cache can disturb this one.
    results = {key: result for key in keys if (result := cache.load(key)) is not None}
    with fold_progress(len(keys), len(results)) as advance:
        if due := [key for key in keys if key not in results]:
            with inputs_file(cache.home) as path:
                candidates = prepare_candidates(selection, request, path)
                run = new_run(request, candidates[0].settings, selection.target, resources)
                validation, jobs = CrossValidation(selection, candidates, folds, run), _jobs(due, request)
                workers = 1 if request.fold else resources.workers or default_workers(run.device)
                with closing(run_jobs(validation.run_folds, jobs, workers, request.network)) as finished:
                    for job in finished:
                        for key, result in job.items():
                            cache.save(key, result)
                        results |= job
                        advance(len(job))
    return {key: results[key] for key in keys}


def _jobs(due: list[FoldKey], request: Request) -> list[list[FoldKey]]:
    size = FOLDS_AT_ONCE if shares_work(request.method) else 1
    jobs: dict[tuple[int, int], list[FoldKey]] = {}
    for key in due:
        jobs.setdefault((key.seed, key.number // size), []).append(key)
    return list(jobs.values())

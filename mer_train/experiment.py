"""One experiment: from a bundle to the scores of its pooled predictions."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.people import corpus, joins, person
from mer_train.data.selection import Selection, select
from mer_train.evaluation.cross_validation import cross_predict
from mer_train.evaluation.folds import plan_folds
from mer_train.evaluation.metrics import evaluate
from mer_train.request import Request, Resources
from mer_train.storage.fold_cache import FoldCache, fold_cache
from mer_train.storage.outputs import (
    check_experiment_folder,
    check_no_complete_experiment,
    check_outside,
    replacing_experiment,
)
from mer_train.storage.recipes import stage_settings
from mer_train.storage.results import Results, curve_table, library_versions, prediction_table, write_results
from mer_train.summary import summarize, synthetic_note


def run_experiment(bundle: Path, request: Request, out: Path, resources: Resources, retrain: bool = False) -> str:
    """Run the experiment, write its files, and return its summary. `retrain` discards its kept folds first."""
    check_outside(out, bundle)
    check_experiment_folder(out)
    if request.fold:
        check_no_complete_experiment(out)
    selection = select(bundle, request)
    out.mkdir(parents=True, exist_ok=True)  # now, since training can take days
    with fold_cache(request, selection.hashes, resources, out, retrain) as cache:
        results = evaluate_method(selection, request, resources, cache)
        with replacing_experiment(out) as staging:
            write_results(staging, results)
    return results.summary


def evaluate_method(selection: Selection, request: Request, resources: Resources, cache: FoldCache) -> Results:
    named = plan_folds(selection, request)
    names, folds, target, candidates = list(named), list(named.values()), selection.target, request.candidates
    finished = cross_predict(selection, folds, request, resources, cache)

    probabilities = np.zeros((request.seeds, *selection.flags.shape))
    heatmaps: dict[str, np.ndarray] = {}
    for key, result in finished.items():
        rows = np.flatnonzero(folds[key.number].tested)
        probabilities[key.seed, rows] = result.probabilities
        if result.heatmaps is not None:
            heatmaps |= {selection.clips[row]["clip_id"]: one for row, one in zip(rows, result.heatmaps, strict=True)}
    tested = np.flatnonzero(np.any([fold.tested for fold in folds], axis=0))
    clips = [selection.clips[row] for row in tested]
    true, probabilities = selection.flags[tested], probabilities[:, tested]

    groups = [person(clip) for clip in clips], [clip["dataset"] for clip in clips]
    scores: dict[str, Any] = request.identity | {
        "feature": ",".join(request.features),
        "fold": request.fold and names[0],
    }
    scores |= evaluate(target, true, target.decide(probabilities), *groups)
    scores |= {
        "choices": [
            {"seed": key.seed, "fold": names[key.number], "uf1": result.inner_uf1}
            | {"settings": {name: candidates[result.candidate][name] for name in request.search}}
            for key, result in finished.items()
            if len(candidates) > 1
        ],
        "clips_left_out": selection.left_out.total(),
        "labels_left_out": dict(selection.left_out.most_common()),
        "joins": joins(selection.clips),
        "corpora": {clip["dataset"]: corpus(clip) for clip in clips},
        "feature_settings": stage_settings([feature.description for feature in selection.features]),
        "bundle": selection.hashes,
        "libraries": library_versions(),
        "devices": dict(Counter(result.device for result in finished.values())),
        "note": synthetic_note(selection.clips),
    }
    table = prediction_table(clips, target.labels(true), target, probabilities, 0)
    curves = curve_table({(key.seed, names[key.number]): result.losses for key, result in finished.items()})
    return Results(scores, table, curves, heatmaps, summarize(scores, request.network))

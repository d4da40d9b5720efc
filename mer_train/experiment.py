"""One experiment: from a bundle to the scores of its pooled predictions."""

from dataclasses import asdict
from pathlib import Path

from mer_cache._shared.people import person
from mer_train.data.selection import select
from mer_train.evaluation.cross_validation import cross_predict
from mer_train.evaluation.metrics import evaluate
from mer_train.request import Request, Resources
from mer_train.storage.fold_cache import fold_cache
from mer_train.storage.outputs import check_experiment_folder, check_outside, replacing_experiment
from mer_train.storage.results import library_versions, prediction_table, summarize, synthetic_note, write_results


def run_experiment(bundle: Path, request: Request, out: Path, resources: Resources, retrain: bool = False) -> str:
    """Run the experiment, write its files, and return its summary. `retrain` discards its kept folds first."""
    check_outside(out, bundle)
    check_experiment_folder(out)
    chosen = select(bundle, request)
    clips, classes = chosen.clips, chosen.classes
    out.mkdir(parents=True, exist_ok=True)
    with fold_cache(request, chosen.hashes, resources, out, retrain) as cache:
        outcome = cross_predict(chosen, request, resources, cache)

        groups = [person(clip) for clip in clips], [clip["dataset"] for clip in clips]
        metrics = asdict(request) | evaluate(chosen.labels, outcome.probabilities.argmax(axis=2), classes, *groups)
        metrics |= {
            "clips_left_out": chosen.left_out,
            "bundle": chosen.hashes,
            "libraries": library_versions(),
            "devices": dict(outcome.devices),
            "note": synthetic_note(clips),
        }
        table = prediction_table(clips, [classes[label] for label in chosen.labels], classes, outcome.probabilities, 0)
        with replacing_experiment(out) as staging:
            write_results(staging, metrics, table, outcome)
    return summarize(metrics)

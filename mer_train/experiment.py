"""One experiment: from a bundle to the scores of its pooled predictions."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import person
from mer_train.data.selection import prepare_samples, select
from mer_train.evaluation.cross_validation import CrossValidation, cross_predict
from mer_train.evaluation.metrics import evaluate
from mer_train.evaluation.protocols import PROTOCOLS
from mer_train.methods.base import Run
from mer_train.nn.devices import choose_device, default_workers
from mer_train.request import Request, Resources
from mer_train.storage.fold_cache import library_versions, scratch_folder
from mer_train.storage.results import prediction_table, summarize, synthetic_note, write_results


def run_experiment(bundle: Path, request: Request, out: Path, resources: Resources) -> str:
    """Run the experiment, write its files, and return its summary."""
    chosen, protocol = select(bundle, request), PROTOCOLS[request.protocol]
    clips, classes = chosen.clips, chosen.classes
    names, folds = np.unique([protocol.fold(clip) for clip in clips], return_inverse=True)
    if len(names) < 2:
        raise InputError(
            f"{bundle} has {len(clips)} labelled clips for this task, of {len(classes)} classes and one "
            f"{protocol.unit}. Leaving one {protocol.unit} out takes at least two of each."
        )
    if out.resolve().is_relative_to(bundle.resolve()):
        raise InputError(f"{out} is inside the bundle, which holds only its own files. Choose another folder.")
    device = choose_device(resources.device, request.method)
    run = Run(request.method, request.settings, len(classes), seed=0, device=device, weights=resources.weights)

    out.mkdir(parents=True, exist_ok=True)
    with scratch_folder(resources.scratch, out, request, chosen.hashes) as folder:
        samples, owners = prepare_samples(chosen, request, folder / "inputs")
        problem = CrossValidation(run, samples, folds[owners], folder)
        outcome = cross_predict(problem, request.seeds, resources.workers or default_workers(device))

        groups = [person(clip) for clip in clips], [clip["dataset"] for clip in clips]
        metrics = asdict(request) | evaluate(chosen.labels, outcome.probabilities.argmax(axis=2), classes, *groups)
        metrics |= {
            "clips_left_out": chosen.left_out,
            "bundle": chosen.hashes,
            "libraries": library_versions(),
            "note": synthetic_note(clips),
        }
        table = prediction_table(clips, [classes[label] for label in chosen.labels], classes, outcome.probabilities, 0)
        write_results(out, metrics, table, outcome, names.tolist())
    return summarize(metrics)

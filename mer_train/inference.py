"""Train on a whole bundle, and apply the saved model to another."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError, is_machine_fault
from mer_cache._shared.people import UNKNOWN, ClipRow
from mer_cache._shared.plugins import is_plugin
from mer_cache._shared.spreadsheet import csv_table
from mer_cache._shared.views import MAIN
from mer_train.data.selection import open_verified, prepare_inputs, prepare_samples, select
from mer_train.data.subjects import are_new, known_as, mark_copies
from mer_train.data.tasks import class_of
from mer_train.evaluation.metrics import confusion, scores
from mer_train.evaluation.tables import text_table
from mer_train.methods import base
from mer_train.methods.base import Run
from mer_train.methods.registry import as_saved
from mer_train.methods.requirements import is_network
from mer_train.nn.devices import choose_device, device_name
from mer_train.request import Request, Resources, check_request, check_trust
from mer_train.storage.inputs_file import inputs_file
from mer_train.storage.model_file import ModelInfo, check_replaceable, load_model, save_model
from mer_train.storage.outputs import check_outside, check_prediction_folder, replacing_predictions
from mer_train.storage.recipes import DESCRIBED, check_recipe
from mer_train.storage.results import (
    PREDICTIONS,
    PREDICTIONS_CSV,
    library_versions,
    prediction_table,
    score_line,
    synthetic_note,
)

SHOWN = 20
SYNTHETIC_MODEL = "The model was trained on synthetic clips: its predictions say nothing about real emotion."


def fit_model(bundle: Path, request: Request, seed: int, out: Path, resources: Resources) -> str:
    check_replaceable(out)
    check_outside(out, bundle)
    chosen = select(bundle, request)
    run = _run(request, len(chosen.classes), seed, resources)
    out.parent.mkdir(parents=True, exist_ok=True)
    with inputs_file(resources.scratch or out.parent) as file:
        samples, _ = prepare_samples(chosen, request, file)
        model = base.fit(samples, run)
        # A model that diverged or cannot predict is not worth saving.
        base.predict(model, samples.inputs.subset(np.arange(1)), run)
    info = ModelInfo(
        request.method,
        request.settings,
        seed,
        request.task,
        chosen.classes,
        request.feature,
        input={key: chosen.feature.description[key] for key in DESCRIBED},
        people=sorted(set().union(*known_as(chosen.clips))),
        synthetic=bool(synthetic_note(chosen.clips)),
        libraries=library_versions() | {"device": device_name(run.device)},
    )
    check_replaceable(out)  # again, since training can take days
    save_model(out.resolve(), info, model)
    line = f"{out}: {request.method} on {request.feature}, from {len(chosen.clips)} clips"
    line += f", trained on {info.libraries['device']}" * is_network(request.method)
    return text_table([[line], [f"classes: {', '.join(info.classes)}"]], [SYNTHETIC_MODEL] * info.synthetic)


def apply_model(
    path: Path, bundle: Path, feature: str | None, out: Path, trusted: str | None, resources: Resources
) -> str:
    """`feature` is needed only if the bundle has another name for the model's."""
    info, model = load_model(path)
    check_trust(info.method, trusted, path)
    request = check_request(
        info.method, feature or info.feature, info.task, "loso", 1, as_saved(info.method, info.settings)
    )
    check_outside(out, bundle)
    check_prediction_folder(out)
    opened = open_verified(bundle, request.feature)
    stored = opened[request.feature]
    remarks = check_recipe(info.input, stored.description, f"{request.feature} of {bundle}")
    clips = mark_copies(sorted(opened.clips, key=lambda clip: clip["clip_id"]), [stored])

    out.mkdir(parents=True, exist_ok=True)
    with inputs_file(resources.scratch or out) as file:
        rows = [(clip["clip_id"], MAIN) for clip in clips]
        inputs = prepare_inputs(stored, rows, request.method, request.settings, file)
        run = _run(request, len(info.classes), info.seed, resources)
        try:
            probabilities = base.predict(model, inputs, run).probabilities
        except (KeyError, IndexError, ValueError, RuntimeError) as error:
            if is_plugin(info.method) or is_machine_fault(error):  # which need not be the file's fault
                raise
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{path} cannot be applied as a model of {info.method}: {cause}") from error

    labels = [_label(clip, info) for clip in clips]
    table = prediction_table(clips, labels, info.classes, probabilities[None], info.seed)
    with replacing_predictions(out) as staging:
        pq.write_table(table, staging / PREDICTIONS)
        (staging / PREDICTIONS_CSV).write_text(csv_table(table.to_pylist()), "utf-8")

    predicted = table["predicted"].to_pylist()
    shown = zip(clips[:SHOWN], predicted, probabilities.max(axis=1), labels, strict=False)
    lines = [[clip["clip_id"], name, f"{share:.2f}", label or ""] for clip, name, share, label in shown]
    counts = ", ".join(f"{name} {count}" for name, count in Counter(predicted).most_common())
    notes = [f"{out / PREDICTIONS_CSV} has all {len(clips)} clips: {counts}"]
    notes += [*_score(clips, labels, predicted, info), *remarks, *[SYNTHETIC_MODEL] * info.synthetic]
    return text_table([["clip", "predicted", "probability", "label"], *lines], notes)


def _run(request: Request, classes: int, seed: int, resources: Resources) -> Run:
    device = choose_device(resources.device, request.method)
    return Run(
        request.method, request.settings, classes, seed, device, resources.threads, resources.weights, progress=True
    )


def _label(clip: ClipRow, info: ModelInfo) -> str | None:
    """The clip's class in the model's task, or else its label as it is."""
    return class_of(clip, info.task) or clip["label"]


def _score(clips: Sequence[ClipRow], labels: list[str | None], predicted: list[str], info: ModelInfo) -> list[str]:
    """Only people whom the model has not seen can test it."""
    known = [row for row, label in enumerate(labels) if label in info.classes]
    is_new = are_new(clips, info.people)
    new = [row for row in known if is_new[row]]
    lines = []
    if new:
        true, guessed = (np.array([info.classes.index(str(c[row])) for row in new]) for c in (labels, predicted))
        scored = scores(confusion(true, guessed, len(info.classes)))
        lines += [f"on {len(new)} labelled clips of new subjects: {score_line(scored)}", synthetic_note(clips)]
    if unknown := sum(clips[row]["subject"] == UNKNOWN for row in known):
        lines.append(f"{unknown} labelled clips have the subject {UNKNOWN!r}, who may be anybody, and are not scored.")
    if trained := len(known) - len(new) - unknown:
        lines.append(f"{trained} labelled clips are of subjects that the model was trained on, and are not scored.")
    return [line for line in lines if line]

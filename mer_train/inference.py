"""Train on a whole bundle, and apply the saved model to another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError, is_machine_fault
from mer_cache._shared.people import UNKNOWN, ClipRow, are_new, joins, known_as
from mer_cache._shared.plugins import is_plugin
from mer_cache._shared.plurals import counted
from mer_cache._shared.spreadsheet import csv_table
from mer_cache._shared.views import MAIN
from mer_train.data.preparation import prepare_candidates, prepare_inputs
from mer_train.data.selection import open_features, select
from mer_train.data.targets import ACTION_UNITS, Target
from mer_train.data.tasks import class_of, given_label
from mer_train.evaluation.counts import count, scores
from mer_train.evaluation.cross_validation import new_run
from mer_train.evaluation.search import choose
from mer_train.evaluation.tables import text_table
from mer_train.methods import base
from mer_train.nn.devices import device_name
from mer_train.request import Request, Resources, as_saved, check_request, check_trust
from mer_train.storage.inputs_file import inputs_file
from mer_train.storage.model_file import ModelInfo, check_replaceable, load_model, save_model
from mer_train.storage.outputs import check_outside, check_prediction_folder, replacing_predictions
from mer_train.storage.recipes import DESCRIBED, check_recipe
from mer_train.storage.results import PREDICTIONS, PREDICTIONS_CSV, library_versions, prediction_table
from mer_train.summary import left_out_line, score_line, synthetic_note

SHOWN = 20
SYNTHETIC_MODEL = "The model was trained on synthetic clips: its predictions say nothing about real emotion."


def fit_model(bundle: Path, request: Request, seed: int, out: Path, resources: Resources) -> str:
    check_replaceable(out)
    check_outside(out, bundle)
    selection = select(bundle, request)
    out.parent.mkdir(parents=True, exist_ok=True)
    with inputs_file(resources.scratch or out.parent) as file:
        candidates = prepare_candidates(selection, request, file)
        run = new_run(request, candidates[0].settings, selection.target, resources, seed)
        [choice] = choose(selection, candidates, [np.ones(len(selection.clips), bool)], run)
        settings, samples, _ = candidates[choice.candidate]
        model = base.fit(samples, run := replace(run, settings=settings, progress=True))
        # A model that diverged or cannot predict is not worth saving.
        base.predict(model, samples.inputs.subset(np.arange(1)), run)
    first, *others = ({key: feature.description[key] for key in DESCRIBED} for feature in selection.features)
    info = ModelInfo(
        request.method,
        request.candidates[choice.candidate],
        seed,
        request.task,
        selection.target.classes,
        ",".join(request.features),
        input=first | ({"others": others} if others else {}),
        people=sorted(set().union(*known_as(selection.clips))),
        synthetic=bool(synthetic_note(selection.clips)),
        libraries=library_versions() | {"device": device_name(run.device)},
    )
    check_replaceable(out)  # again, since training can take days
    save_model(out.resolve(), info, model)
    lines = [
        f"{out}: {info.method} on {info.feature}, from {len(selection.clips)} clips"
        + f", trained on {info.libraries['device']}" * request.network,
        f"{'action units' if run.multilabel else 'classes'}: {', '.join(info.classes)}",
        left_out_line(selection.left_out),
        *joins(selection.clips),
        *(f"chosen: {key}={info.settings[key]}" for key in request.search),
    ]
    return text_table([[line] for line in lines if line], [SYNTHETIC_MODEL] * info.synthetic)


def apply_model(
    path: Path, bundle: Path, names: Sequence[str], out: Path, trusted: str | None, resources: Resources
) -> str:
    """`names` are needed only if the bundle has other names for the model's features."""
    info, model = load_model(path)
    check_trust(info.method, trusted, path)
    saved = as_saved(info.method, info.settings, network="vectors" not in model)
    request = check_request(info.method, names or info.feature, info.task, settings=saved)
    if len(request.features) != len(info.inputs):
        raise InputError(f"{path} was trained on {info.feature}. Give --feature one name for each, in the same order.")
    check_outside(out, bundle)
    check_prediction_folder(out)
    features, clips = open_features(bundle, request.features)[1:]
    remarks = [
        remark
        for trained, feature in zip(info.inputs, features, strict=True)
        for remark in check_recipe(trained, feature.description, f"{feature.path.stem} of {bundle}")
    ]
    target = Target(info.classes, info.task == ACTION_UNITS)
    settings = base.method_module(info.method).Settings.model_validate(request.settings)

    out.mkdir(parents=True, exist_ok=True)
    with inputs_file(resources.scratch or out) as file:
        inputs = prepare_inputs(features, [(clip["clip_id"], MAIN) for clip in clips], info.method, settings, file)
        run = new_run(request, settings, target, resources, info.seed)
        try:
            probabilities = base.predict(model, inputs, run).probabilities
        except (KeyError, IndexError, ValueError, RuntimeError) as error:
            if is_plugin(info.method) or is_machine_fault(error):  # the file may not be the cause
                raise
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{path} cannot be applied as a model of {info.method}: {cause}") from error

    labels = [_label(clip, info) for clip in clips]
    table = prediction_table(clips, labels, target, probabilities[None], info.seed)
    with replacing_predictions(out) as staging:
        pq.write_table(table, staging / PREDICTIONS)
        (staging / PREDICTIONS_CSV).write_text(csv_table(table.to_pylist()), "utf-8")

    decided = target.decide(probabilities)
    shown = zip(clips[:SHOWN], target.labels(decided), probabilities.max(axis=1), labels, strict=False)
    lines = [[clip["clip_id"], name, f"{highest:.2f}", label or ""] for clip, name, highest, label in shown]
    totals = +Counter(dict(zip(info.classes, decided.sum(axis=0).tolist(), strict=True)))
    counts = ", ".join(f"{'AU' * target.multilabel}{name} {number}" for name, number in totals.most_common())
    notes = [
        f"{out / PREDICTIONS_CSV} has the predictions for {counted(len(clips), 'clip')}: {counts or 'no action unit'}"
    ]
    notes += [*_score(clips, labels, decided, target, info), *dict.fromkeys(remarks)]
    header = ["clip", "predicted", "highest probability" if target.multilabel else "probability", "label"]
    return text_table([header, *lines], notes + [SYNTHETIC_MODEL] * info.synthetic)


def _label(clip: ClipRow, info: ModelInfo) -> str | None:
    """The clip's label in the model's task, or else an emotion as it is."""
    label = class_of(clip, info.task)
    return label if info.task == ACTION_UNITS else label or clip["label"]


def _score(
    clips: Sequence[ClipRow], labels: list[str | None], decided: np.ndarray, target: Target, info: ModelInfo
) -> list[str]:
    """Only people whom the model has not seen can test it."""
    known = [
        row for row, label in enumerate(labels) if label is not None and (target.multilabel or label in info.classes)
    ]
    is_new = are_new(clips, info.people)
    new = [row for row in known if is_new[row]]
    lines = []
    if new:
        scored = scores(count(target.flags([str(labels[row]) for row in new]), decided[new]).sum(axis=0))
        lines += [
            f"on {counted(len(new), 'labelled clip')} of new subjects: {score_line(scored, info.task)}",
            synthetic_note(clips),
        ]
    if unknown := sum(clips[row]["subject"] == UNKNOWN for row in known):
        lines.append(
            f"not scored: {counted(unknown, 'labelled clip')} with the subject {UNKNOWN!r}, who may be anybody"
        )
    if seen := len(known) - len(new) - unknown:
        lines.append(f"not scored: {counted(seen, 'labelled clip')} of subjects that the model was trained on")
    others = (given_label(clips[row], info.task) for row in sorted(set(range(len(clips))) - set(known)))
    return [line for line in [*lines, *joins(clips), left_out_line(Counter(filter(None, others)))] if line]

"""Train on a whole bundle, and apply the saved model to another."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq

from mer_cache._shared.spreadsheet import csv_table
from mer_cache.layout import MAIN
from mer_train import learning
from mer_train.devices import choose_device
from mer_train.errors import ExperimentError
from mer_train.methods import Run
from mer_train.metrics import confusion, scores
from mer_train.plugins import check_trust
from mer_train.protocols import Clip, person
from mer_train.recipes import DESCRIBED, check_recipe
from mer_train.request import Means, Request, check_request
from mer_train.results import METRICS, PREDICTIONS, prediction_table, score_line, synthetic_note
from mer_train.saved import About, check_replaceable, load_model, save_model
from mer_train.scratch import library_versions
from mer_train.selection import open_verified, prepare_inputs, prepare_samples, select
from mer_train.tables import text_table
from mer_train.tasks import class_of

SHOWN = 20
SYNTHETIC_MODEL = "The model was trained on synthetic clips: its predictions say nothing about real emotion."


def fit_model(bundle: Path, request: Request, seed: int, out: Path, means: Means) -> str:
    check_replaceable(out)
    chosen = select(bundle, request)
    run = _run(request, len(chosen.classes), seed, means)
    out.parent.mkdir(parents=True, exist_ok=True)
    with _temporary(means.scratch or out.parent) as folder:
        samples, _ = prepare_samples(chosen, request, Path(folder, "inputs"))
        model = learning.fit(samples, run)
        # A model that diverged or cannot predict is not worth saving.
        learning.predict(model, samples.inputs.subset(np.arange(1)), run)
    about = About(
        request.method,
        request.settings,
        seed,
        request.task,
        chosen.classes,
        request.feature,
        input={key: chosen.feature.description[key] for key in DESCRIBED},
        people=sorted({person(clip) for clip in chosen.clips}),
        synthetic=bool(synthetic_note(chosen.clips)),
        libraries=library_versions(),
    )
    save_model(out, about, model)
    line = f"{out}: {request.method} on {request.feature}, from {len(chosen.clips)} clips"
    return text_table([[line], [f"classes: {', '.join(about.classes)}"]], [SYNTHETIC_MODEL] * about.synthetic)


def apply_model(path: Path, bundle: Path, feature: str | None, out: Path, trusted: str | None, means: Means) -> str:
    """`feature` is needed only if the bundle has another name for the model's."""
    about, model = load_model(path)
    check_trust(about.method, trusted, path)
    request = check_request(about.method, feature or about.feature, about.task, "loso", 1, about.settings)
    if (out / METRICS).exists():
        raise ExperimentError(f"{out} holds an experiment, whose predictions would be lost. Choose another folder.")
    opened = open_verified(bundle, request.feature)
    stored = opened[request.feature]
    remarks = check_recipe(about.input, stored.description, f"{request.feature} of {bundle}")
    clips = sorted(opened.clips, key=lambda clip: clip["clip_id"])

    out.mkdir(parents=True, exist_ok=True)
    with _temporary(means.scratch or out) as folder:
        rows = [(clip["clip_id"], MAIN) for clip in clips]
        inputs = prepare_inputs(stored, rows, request.method, request.settings, Path(folder, "inputs"))
        run = _run(request, len(about.classes), about.seed, means)
        try:
            probabilities = learning.predict(model, inputs, run).probabilities
        except (KeyError, IndexError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise ExperimentError(f"{path} cannot be applied as a model of {about.method}: {cause}") from error

    labels = [_label(clip, about) for clip in clips]
    table = prediction_table(clips, labels, about.classes, probabilities[None], about.seed)
    pq.write_table(table, out / PREDICTIONS)
    (out / "predictions.csv").write_text(csv_table(table.to_pylist()), "utf-8")

    predicted = table["predicted"].to_pylist()
    shown = zip(clips[:SHOWN], predicted, probabilities.max(axis=1), labels, strict=False)
    lines = [[clip["clip_id"], name, f"{share:.2f}", label or ""] for clip, name, share, label in shown]
    counts = ", ".join(f"{name} {count}" for name, count in Counter(predicted).most_common())
    notes = [f"{out / 'predictions.csv'} has all {len(clips)} clips: {counts}"]
    notes += [*_score(clips, labels, predicted, about), *remarks, *[SYNTHETIC_MODEL] * about.synthetic]
    return text_table([["clip", "predicted", "probability", "label"], *lines], notes)


def _run(request: Request, classes: int, seed: int, means: Means) -> Run:
    device = choose_device(means.device, request.method)
    return Run(request.method, request.settings, classes, seed, device, means.threads, means.weights, progress=True)


def _temporary(parent: Path) -> TemporaryDirectory[str]:
    parent.mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(prefix=".inputs-", dir=parent)


def _label(clip: Clip, about: About) -> str | None:
    """The clip's class in the model's task, or else its label as it is."""
    return class_of(clip, about.task) or clip["label"]


def _score(clips: Sequence[Clip], labels: list[str | None], predicted: list[str], about: About) -> list[str]:
    """Only people whom the model has not seen can test it."""
    known = [row for row, label in enumerate(labels) if label in about.classes]
    new = [row for row in known if person(clips[row]) not in about.people]
    lines = []
    if new:
        true, guessed = (np.array([about.classes.index(str(c[row])) for row in new]) for c in (labels, predicted))
        scored = scores(confusion(true, guessed, len(about.classes)))
        lines += [f"on {len(new)} labelled clips of new subjects: {score_line(scored)}", synthetic_note(clips)]
    if trained := len(known) - len(new):
        lines.append(f"{trained} labelled clips are of subjects that the model was trained on, and are not scored.")
    return [line for line in lines if line]

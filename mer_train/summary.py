"""An experiment's scores in a few lines of text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mer_cache._shared.people import JOIN_OPENINGS, ClipRow
from mer_cache._shared.plurals import counted
from mer_train.data.targets import ACTION_UNITS
from mer_train.data.tasks import tasks_for
from mer_train.evaluation.tables import one_line

SCORES = {"accuracy": "accuracy", "uf1": "UF1", "uar": "UAR"}
UNIT_SCORES = {"uf1": "mean F1", "uar": "mean recall", "accuracy": "exact match"}
SYNTHETIC_NOTE = (
    "These clips are synthetic: the scores show that the pipeline works, not how well a model recognises emotion."
)
LOVO = "One video was left out at a time"
PROTOCOL_NOTES = {
    "lovo": f"{LOVO}: the model trained on other clips of the tested subject, so the scores are optimistic.",
    "lodo": "One dataset was left out at a time.",
}
MOST_LISTED = 20
# The words before the colon in lines that have no scores. Summaries of earlier releases are recognised by them too,
# so reword only what follows the colon.
OPENINGS = (
    "left out",
    "F1 by unit",
    "chosen",
    "datasets",
    "only one fold",
    "trained on",
    "no task",
    LOVO,
    *JOIN_OPENINGS,
)


def summarize(metrics: Mapping[str, Any], network: bool) -> str:
    seeds, datasets, task = len(metrics["seeds"]), metrics["per_dataset"], metrics["task"]
    occurring = {name: row for name, row in metrics["per_class"].items() if row["clips"]}
    lines = [
        f"{metrics['method']} on {metrics['feature']}: {score_line(metrics, task)}",
        f"{counted(metrics['clips'], 'clip')}, {counted(metrics['subjects'], 'subject')}, "
        + counted(len(occurring), "action unit" if task == ACTION_UNITS else "class")
        + (f", mean of {seeds} seeds" if seeds > 1 else ""),
        metrics["fold"] and f"only one fold: {metrics['fold']}. These are not the experiment's scores.",
        _no_task_line(task, metrics["corpora"].values()),
        left_out_line(metrics["labels_left_out"]),
        *metrics["joins"],
        (metrics["train"] or metrics["test"])
        and f"datasets: trained on {', '.join(metrics['train']) or 'the others'}, and tested on {', '.join(datasets)}",
        f"95% confidence interval over subjects: {score_line(metrics['interval'], task, '{:.3f} to {:.3f}')}",
        seeds > 1 and f"standard deviation over seeds: {score_line(metrics['spread'], task)}",
        f"chance: {score_line(metrics['chance'], task)}",
        task == ACTION_UNITS
        and f"F1 by unit: {', '.join(f'AU{k} ' + format(v['f1'], '.2f') for k, v in occurring.items())}",
        *(f"{name}: {score_line(values, task)}" for name, values in datasets.items() if len(datasets) > 1),
        *(_chosen_line(key, metrics["choices"]) for key in metrics["search"] if metrics["choices"]),
        network and f"trained on: {device_list(metrics['devices'])}",
        PROTOCOL_NOTES.get(metrics["protocol"]),
        metrics["note"],
    ]
    return "".join(f"{one_line(line)}\n" for line in lines if line)


def is_summary(text: str) -> bool:
    """Whether every line is one that a summary may have."""
    scores = "|".join(", ".join(rf"{title} [\d. to]+" for title in titles.values()) for titles in (SCORES, UNIT_SCORES))
    figures = rf".+: ({scores})|\d+ clips?, \d+ subjects?, \d+ .+|({'|'.join(OPENINGS)}): .+"
    notes = (SYNTHETIC_NOTE, *PROTOCOL_NOTES.values())
    return all(line in notes or re.fullmatch(figures, line) for line in text.splitlines())


def score_line(values: Mapping[str, Any], task: object, form: str = "{:.3f}") -> str:
    titles = UNIT_SCORES if task == ACTION_UNITS else SCORES
    return ", ".join(f"{title} {form.format(*np.atleast_1d(values[name]))}" for name, title in titles.items())


def left_out_line(labels: Mapping[str, int]) -> str:
    """Empty if no clip was left out."""
    counts = Counter({label or "no label": number for label, number in labels.items()})
    clips = counted(counts.total(), "clip")
    return f"left out: {clips} without a label in this task: {_listed(counts)}" if counts else ""


def _no_task_line(task: object, corpora: Iterable[str]) -> str:
    """Empty unless the user may have forgotten to choose one of the standard tasks of these datasets."""
    if task is not None or not (standard := tasks_for(corpora)):
        return ""
    return f"no task: each label is a class. To use standard classes, choose a task: {', '.join(standard)}."


def synthetic_note(clips: Sequence[ClipRow]) -> str | None:
    return SYNTHETIC_NOTE if any(clip["synthetic"] for clip in clips) else None


def device_list(devices: Mapping[str, int]) -> str:
    if len(devices) == 1:
        return next(iter(devices))
    return ", ".join(f"{name} ({counted(folds, 'fold')})" for name, folds in devices.items())


def _chosen_line(key: str, choices: Sequence[Mapping[str, Any]]) -> str:
    folds = Counter(str(choice["settings"][key]) for choice in choices)
    return f"chosen: {key}, with the number of folds that chose each value: {_listed(folds)}"


def _listed(counts: Counter[str]) -> str:
    shown = ", ".join(f"{name} ({number})" for name, number in counts.most_common(MOST_LISTED))
    return shown + (f", and {len(counts) - MOST_LISTED} more" if len(counts) > MOST_LISTED else "")

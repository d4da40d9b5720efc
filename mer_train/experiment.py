"""One experiment: from a bundle to `metrics.json`, `predictions.parquet` and `summary.txt`."""

import json
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache import open_bundle, verify_bundle
from mer_train.catalog import check_experiment, resolve_settings
from mer_train.errors import ExperimentError
from mer_train.folds import Problem, cross_predict
from mer_train.metrics import confusion, scores
from mer_train.tasks import assign_classes

SYNTHETIC_NOTE = (
    "These clips are synthetic: the scores show that the pipeline works, not how well a model recognises emotion."
)


def run_loso(
    path: Path,
    method: str,
    feature: str,
    out: Path,
    task: str | None,
    seeds: int,
    given: Mapping[str, Any],
    device: str,
    workers: int,
) -> str:
    """Run the experiment, write its files, and return its summary."""
    entry, settings = check_experiment(method, task, given), resolve_settings(method, given)
    if damage := verify_bundle(path, [feature]):
        raise ExperimentError(" ".join(damage))
    bundle = open_bundle(path)
    assigned = assign_classes(bundle.clips, task)
    # By name, so that the order of the sheet's rows does not change the result.
    clips = sorted((clip for clip in bundle.clips if clip["clip_id"] in assigned), key=lambda c: c["clip_id"])
    ids = [clip["clip_id"] for clip in clips]
    classes, labels = np.unique([assigned[clip_id] for clip_id in ids], return_inverse=True)
    people, subjects = np.unique([repr((c["dataset"], c["subject"])) for c in clips], return_inverse=True)
    if len(classes) < 2 or len(people) < 2:
        raise ExperimentError(
            f"{path} has {len(ids)} labelled clips for this task, of {len(classes)} classes and "
            f"{len(people)} subjects. Leaving one subject out takes at least two of each."
        )

    prepare, stored = import_module(entry.module).prepare, bundle[feature]
    inputs = [prepare(stored[clip_id], settings) for clip_id in ids]
    if len({array.shape for array in inputs}) > 1:
        raise ExperimentError(f"the clips of {feature} differ in length, which {method} cannot take.")
    out.mkdir(parents=True, exist_ok=True)
    problem = Problem(entry.module, settings, device, np.stack(inputs), labels, subjects)
    probabilities = cross_predict(problem, seeds, workers if entry.network else 1)
    if not np.isfinite(probabilities).all():
        raise ExperimentError(f"{method} diverged. Lower its rate.")
    predicted = probabilities.argmax(axis=2)

    matrices = [confusion(labels, guesses, len(classes)) for guesses in predicted]
    per_seed = [scores(matrix) for matrix in matrices]
    metrics = {
        "method": method,
        "feature": feature,
        "task": task,
        "protocol": "loso",
        "settings": settings,
        **{name: float(np.mean([seed[name] for seed in per_seed])) for name in per_seed[0]},
        "clips": len(ids),
        "clips_left_out": len(bundle.clips) - len(ids),
        "subjects": len(people),
        "classes": classes.tolist(),
        "seeds": [{"seed": seed, **per_seed[seed], "confusion": matrices[seed].tolist()} for seed in range(seeds)],
        "bundle": {name: bundle.manifest["files"][name]["sha256"] for name in ("clips.parquet", stored.path.name)},
        "note": SYNTHETIC_NOTE if any(clip["synthetic"] for clip in clips) else None,
    }
    table = {
        "clip_id": ids * seeds,
        "seed": np.repeat(np.arange(seeds), len(ids)),
        "label": np.tile(classes[labels], seeds),
        "predicted": classes[predicted].ravel(),
    } | {f"p_{name}": probabilities[..., index].ravel() for index, name in enumerate(classes)}
    summary = _summarize(metrics)
    pq.write_table(pa.table(table), out / "predictions.parquet")
    (out / "summary.txt").write_text(summary, "utf-8")
    (out / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
    return summary


def _summarize(metrics: dict[str, Any]) -> str:
    seeds, left_out = len(metrics["seeds"]), metrics["clips_left_out"]
    lines = [
        "{method} on {feature}: accuracy {accuracy:.3f}, UF1 {uf1:.3f}, UAR {uar:.3f}".format(**metrics),
        f"{metrics['clips']} clips, {metrics['subjects']} subjects, {len(metrics['classes'])} classes"
        + (f", mean of {seeds} seeds" if seeds > 1 else "")
        + (f"; {left_out} more clips have no label or one outside the task" if left_out else ""),
        metrics["note"],
    ]
    return "".join(f"{line}\n" for line in lines if line)

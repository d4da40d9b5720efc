"""The files in an experiment's folder."""

import json
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import ClipRow, person
from mer_train.evaluation.metrics import SCORES
from mer_train.methods.requirements import is_network
from mer_train.storage.arrays import save_arrays

if TYPE_CHECKING:  # comparing results needs none of the training libraries
    from mer_train.evaluation.cross_validation import Outcome

METRICS, PREDICTIONS, SUMMARY = "metrics.json", "predictions.parquet", "summary.txt"
CURVES, HEATMAPS = "curves.parquet", "heatmaps.npz"
PREDICTIONS_CSV = "predictions.csv"  # only from a saved model
OUTDATED = "OUTDATED.txt"  # from the workflow, until it has remade an experiment whose inputs changed
LIBRARIES = ("mer-pipeline", "numpy", "scipy", "scikit-learn", "torch", "torchvision")
SYNTHETIC_NOTE = (
    "These clips are synthetic: the scores show that the pipeline works, not how well a model recognises emotion."
)
PROTOCOL_NOTES = {
    "lovo": "One video was left out at a time: its subject's other clips were trained on, which flatters the scores.",
    "lodo": "One dataset was left out at a time.",
}
TRAINED_ON = "trained on: "
CURVE_COLUMNS = pa.schema(
    {"seed": pa.int64(), "fold": pa.string(), "stage": pa.string(), "epoch": pa.int64(), "loss": pa.float64()}
)


def library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def synthetic_note(clips: Sequence[ClipRow]) -> str | None:
    return SYNTHETIC_NOTE if any(clip["synthetic"] for clip in clips) else None


def prediction_table(
    clips: Sequence[ClipRow],
    labels: Sequence[str | None],
    classes: list[str],
    probabilities: np.ndarray,
    first_seed: int,
) -> pa.Table:
    """A row for each seed and clip of seeds×clips×classes `probabilities`."""
    seeds = len(probabilities)
    columns = {
        "clip_id": [clip["clip_id"] for clip in clips] * seeds,
        "seed": np.repeat(first_seed + np.arange(seeds), len(clips)),
        "label": pa.array(list(labels) * seeds, pa.string()),
        "predicted": [classes[index] for index in probabilities.argmax(axis=2).ravel()],
        **{f"p_{name}": probabilities[..., index].ravel() for index, name in enumerate(classes)},
        "person": [person(clip) for clip in clips] * seeds,
    }
    return pa.table(columns)


def write_results(out: Path, metrics: dict[str, Any], table: pa.Table, outcome: "Outcome") -> None:
    """`out` is an empty folder."""
    pq.write_table(table, out / PREDICTIONS)
    curves = [
        {"seed": seed, "fold": fold, "stage": phase, "epoch": epoch, "loss": loss}
        for (seed, fold, phase), losses in outcome.losses.items()
        for epoch, loss in enumerate(losses.tolist(), 1)
    ]
    pq.write_table(pa.Table.from_pylist(curves, CURVE_COLUMNS), out / CURVES)
    if clips := sorted(outcome.heatmaps):
        maps = np.stack([outcome.heatmaps[clip] for clip in clips]).astype(np.float64)
        maps -= maps.min(axis=(1, 2), keepdims=True)
        maps *= 255 / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-30)
        ids = np.array(table["clip_id"].take(clips).to_pylist())
        save_arrays(out / HEATMAPS, {"clip_id": ids, "heatmap": maps.round().astype(np.uint8)})
    (out / SUMMARY).write_text(summarize(metrics), "utf-8")
    (out / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")


def read_metrics(folder: Path) -> dict[str, Any]:
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not the folder of a finished experiment: it has no {METRICS}.") from None
    except ValueError as error:
        raise InputError(f"{folder / METRICS} is damaged ({error}). Copy it again.") from error
    kinds = {"method": str, "feature": str, "task": str | None, "protocol": str, "settings": dict, "seeds": list}
    for key, kind in (kinds | {"bundle": dict, "note": str | None}).items():
        if not isinstance(metrics, dict) or not isinstance(metrics.get(key, ...), kind):
            raise InputError(f"{folder / METRICS} is not an experiment's: its {key} is missing or damaged.")
    return metrics


def score_line(values: dict[str, Any], form: str = "{:.3f}") -> str:
    return ", ".join(f"{title} {form.format(*np.atleast_1d(values[name]))}" for name, title in SCORES.items())


def device_list(devices: dict[str, int]) -> str:
    if len(devices) == 1:
        return next(iter(devices))
    return ", ".join(f"{name} ({folds} fold{'s' * (folds != 1)})" for name, folds in devices.items())


def summarize(metrics: dict[str, Any]) -> str:
    seeds, left_out, datasets = len(metrics["seeds"]), metrics["clips_left_out"], metrics["per_dataset"]
    lines = [
        f"{metrics['method']} on {metrics['feature']}: {score_line(metrics)}",
        f"{metrics['clips']} clips, {metrics['subjects']} subjects, {len(metrics['classes'])} classes"
        + (f", mean of {seeds} seeds" if seeds > 1 else "")
        + (f"; {left_out} more clips have no label or one outside the task" if left_out else ""),
        f"95% interval over subjects: {score_line(metrics['interval'], '{:.3f} to {:.3f}')}",
        seeds > 1 and f"deviation over seeds: {score_line(metrics['spread'])}",
        f"chance: {score_line(metrics['chance'])}",
        *(f"{name}: {score_line(values)}" for name, values in datasets.items() if len(datasets) > 1),
        is_network(metrics["method"]) and f"{TRAINED_ON}{device_list(metrics['devices'])}",
        PROTOCOL_NOTES.get(metrics["protocol"]),
        metrics["note"],
    ]
    return "".join(f"{line}\n" for line in lines if line)

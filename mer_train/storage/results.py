"""The files in an experiment's folder."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import ClipRow, person
from mer_train.data.targets import Target
from mer_train.storage.arrays import save_arrays

METRICS, PREDICTIONS, SUMMARY = "metrics.json", "predictions.parquet", "summary.txt"
CURVES, HEATMAPS = "curves.parquet", "heatmaps.npz"
PREDICTIONS_CSV = "predictions.csv"  # only from a saved model
OUTDATED = "OUTDATED.txt"  # the workflow writes it when the inputs change, and removes it after the rerun
LIBRARIES = ("mer-pipeline", "numpy", "scipy", "scikit-learn", "torch", "torchvision")
# Results of earlier releases lack these keys of metrics.json, which then count as empty.
LATER_KEYS = {"search": dict, "train": list, "test": list, "corpora": dict, "feature_settings": dict, "devices": dict}
CURVE_COLUMNS = pa.schema(
    {"seed": pa.int64(), "fold": pa.string(), "stage": pa.string(), "epoch": pa.int64(), "loss": pa.float64()}
)


@dataclass(frozen=True, repr=False)
class Results:
    """The results of one experiment. Printing them shows the summary.

    Attributes:
        scores: The contents of metrics.json, as a dict. `accuracy`, `uf1` and `uar` are means over the seeds, and
            `interval` has their 95% confidence intervals. docs/training.md lists all keys.
        predictions: A pyarrow table with a row for each seed and tested clip. Its columns are `clip_id`, `seed`,
            `label`, `predicted`, a probability `p_<class>` for each class, and `person`.
        curves: A pyarrow table with the mean training loss of each epoch. Its columns are `seed`, `fold`, `stage`,
            `epoch` and `loss`. It has no rows if the method has no epochs.
        heatmaps: For each `clip_id`, an h×w float32 map of the network's attention or activation with seed 0. It is
            empty if the method has no heat maps.
        summary: The text that `mer-train loso` prints.
    """

    scores: dict[str, Any]
    predictions: pa.Table
    curves: pa.Table
    heatmaps: dict[str, np.ndarray]
    summary: str

    def __repr__(self) -> str:
        return self.summary


class Predictions(NamedTuple):
    """An experiment's predictions as they are read back. `true` is N×K flags, and `predicted` seeds×N×K."""

    ids: tuple[str, ...]
    people: tuple[str, ...]
    labels: tuple[str, ...]
    true: np.ndarray
    predicted: np.ndarray


def library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def prediction_table(
    clips: Sequence[ClipRow],
    labels: Sequence[str | None],
    target: Target,
    probabilities: np.ndarray,
    first_seed: int,
) -> pa.Table:
    """A row for each seed and clip. `probabilities` is seeds×clips×classes."""
    seeds = len(probabilities)
    columns = {
        "clip_id": [clip["clip_id"] for clip in clips] * seeds,
        "seed": np.repeat(first_seed + np.arange(seeds), len(clips)),
        "label": pa.array(list(labels) * seeds, pa.string()),
        "predicted": target.labels(target.decide(probabilities)),
        **{f"p_{name}": probabilities[..., index].ravel() for index, name in enumerate(target.classes)},
        "person": [person(clip) for clip in clips] * seeds,
    }
    return pa.table(columns)


def curve_table(losses: Mapping[tuple[int, str], Mapping[str, list[float]]]) -> pa.Table:
    """`losses` are by seed and fold, and then by phase."""
    rows = [
        {"seed": seed, "fold": fold, "stage": phase, "epoch": epoch, "loss": loss}
        for (seed, fold), phases in losses.items()
        for phase, values in phases.items()
        for epoch, loss in enumerate(values, 1)
    ]
    return pa.Table.from_pylist(rows, CURVE_COLUMNS)


def write_results(out: Path, results: Results) -> None:
    """`out` is an empty folder."""
    pq.write_table(results.predictions, out / PREDICTIONS)
    pq.write_table(results.curves, out / CURVES)
    if ids := sorted(results.heatmaps):
        maps = np.stack([results.heatmaps[clip_id] for clip_id in ids]).astype(np.float64)
        maps -= maps.min(axis=(1, 2), keepdims=True)
        maps *= 255 / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-30)
        save_arrays(out / HEATMAPS, {"clip_id": np.array(ids), "heatmap": maps.round().astype(np.uint8)})
    (out / SUMMARY).write_text(results.summary, "utf-8")
    (out / METRICS).write_text(json.dumps(results.scores, indent=2) + "\n")


def read_metrics(folder: Path) -> dict[str, Any]:
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not the folder of a finished experiment: it has no {METRICS}.") from None
    except ValueError as error:
        raise InputError(f"{folder / METRICS} is damaged ({error}). Copy it again.") from error
    kinds = {"method": str, "feature": str, "task": str | dict | None, "protocol": str, "settings": dict, "seeds": list}
    kinds |= {"bundle": dict, "note": str | None, "fold": str | None} | LATER_KEYS
    if isinstance(metrics, dict):
        metrics = {key: kind() for key, kind in LATER_KEYS.items()} | {"fold": None} | metrics
    for key, kind in kinds.items():
        if not isinstance(metrics, dict) or not isinstance(metrics.get(key, ...), kind):
            raise InputError(f"{folder / METRICS} is damaged or not from mer-train: its {key} is missing or invalid.")
    return metrics


def read_predictions(folder: Path, metrics: Mapping[str, Any]) -> Predictions:
    try:
        table = pq.read_table(folder / PREDICTIONS).sort_by([("seed", "ascending"), ("clip_id", "ascending")])
        first, guesses = table.slice(0, len(table) // len(table["seed"].unique())), table["predicted"].to_pylist()
        ids, labels = (tuple(first[key].to_pylist()) for key in ("clip_id", "label"))
        # Version 0.1 wrote no such column, and treated each subject of a dataset as one person.
        named = "person" in table.column_names
        people = first["person"].to_pylist() if named else ["/".join(clip_id.split("/")[:2]) for clip_id in ids]
        target = Target.of(metrics["task"], [*labels, *metrics["classes"]])
        predicted = target.flags(guesses).reshape(-1, len(ids), len(target.classes))
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise InputError(
            f"{folder / PREDICTIONS} is damaged or lacks a column ({error}). Create it again with mer-train repeat."
        ) from error
    return Predictions(ids, tuple(people), labels, target.flags(labels), predicted)

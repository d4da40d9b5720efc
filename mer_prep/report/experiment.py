"""An experiment's report: its scores, predictions, training loss and heat maps."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow.parquet as pq

from mer_prep.face.findings.wording import worded
from mer_prep.report.page import write_page
from mer_prep.report.pictures import Picture, decode, heat, path, picture
from mer_prep.report.preview_cache import read_previews
from mer_prep.report.related import read_pages, related
from mer_prep.stages.records import Spec

PLOT = (1000, 400)  # units across and down a training curve's plot
MOST_EPOCHS = 200  # that are drawn
EXAMPLES = 5  # of each class, of which up to half are mistakes
HEAT_OPACITY = 0.55  # over the face

Prediction = dict[str, Any]


def write_experiment_report(experiment: str, bundle: str, checks: list[Spec], version: str, output: str) -> None:
    """`checks` are the files of the previews that hold the clips' faces. `version` is the bundle's digest."""
    folder = Path(experiment)
    metrics = json.loads((folder / "metrics.json").read_bytes())
    with pq.ParquetFile(folder / "predictions.parquet") as file:
        table = file.read()
    # The heat maps are the first seed's.
    predictions = table.take(np.flatnonzero(table["seed"].to_numpy() == metrics["seeds"][0]["seed"])).to_pylist()
    checked = read_previews(checks)
    units = metrics["task"] == "aus"
    for row in predictions:
        row |= _unit_verdict(row, metrics["classes"]) if units else _class_verdict(row)
        row["findings"] = [worded(finding).kind for finding in checked[row["clip_id"]]["findings"]] if checked else []
    predictions.sort(key=lambda row: -row["confidence"])
    maps = folder / "heatmaps.npz"
    write_page(
        "experiment.html",
        output,
        name=folder.name,
        bundle=bundle,
        related=related("experiments", bundle, version, read_pages()),
        metrics=metrics,
        units=units,
        chosen={key: Counter(str(c["settings"][key]) for c in metrics["choices"]) for key in metrics["search"]},
        by_seed={scores["seed"]: scores for scores in metrics["seeds"]},
        mistakes=[row for row in predictions if row["predicted"] != row["label"]],
        correct=[row for row in predictions if row["predicted"] == row["label"]],
        untested=sorted(checked.keys() - {row["clip_id"] for row in predictions}),
        curves=_curves(folder / "curves.parquet"),
        heatmaps=_heatmaps(maps, predictions, metrics["classes"], checked) if maps.exists() and checked else {},
    )


def _class_verdict(row: Prediction) -> Prediction:
    """The classes that a clip `has`, those that were `found`, and the model's confidence."""
    return {"has": {row["label"]}, "found": {row["predicted"]}, "confidence": row[f"p_{row['predicted']}"]}


def _unit_verdict(row: Prediction, units: list[str]) -> Prediction:
    """A wrong set of units has the confidence of its most confident error, and a right set that of its weakest unit."""
    has, found = (set(row[key].split("+")) - {""} for key in ("label", "predicted"))
    sure = {unit: max(row[f"p_{unit}"], 1 - row[f"p_{unit}"]) for unit in units}
    return {
        "has": has,
        "found": found,
        "confidence": max(map(sure.__getitem__, has ^ found), default=min(sure.values())),
    }


def _curves(file: Path) -> dict[str, dict[str, Any]]:
    """For each stage of training, the median loss of all folds and seeds, and the band that holds them all."""
    with pq.ParquetFile(file) as opened:
        table = opened.read(["stage", "epoch", "loss"])
    stages = table["stage"].combine_chunks().dictionary_encode()
    epochs, losses, plots = table["epoch"].to_numpy(), table["loss"].to_numpy(), {}
    for index, stage in enumerate(stages.dictionary.to_pylist()):
        rows = (stages.indices.to_numpy() == index) & np.isfinite(losses)
        if rows.any():
            plots[stage] = _plot(epochs[rows], losses[rows])
    return plots


def _plot(epochs: np.ndarray, losses: np.ndarray) -> dict[str, Any]:
    every = np.unique(epochs)
    drawn = every[np.unique(np.linspace(0, len(every) - 1, MOST_EPOCHS).astype(int))]
    spans = np.array([np.quantile(losses[epochs == epoch], [0, 0.5, 1]) for epoch in drawn])
    bottom, top = min(0, spans.min()), spans.max()
    across = (drawn - drawn[0]) / max(1, drawn[-1] - drawn[0])
    low, median, high = (np.column_stack([across, (top - line) / (top - bottom or 1)]) * PLOT for line in spans.T)
    return {
        "canvas": PLOT,
        "line": path([median]),
        "band": path([np.vstack([low, high[::-1]])]),
        "ends": (drawn[0], drawn[-1]),
        "ticks": np.linspace(top, bottom, 3),
        "last": spans[-1, 1],
    }


def _heatmaps(file: Path, predictions: list[Prediction], classes: list[str], checked: dict[str, Any]) -> dict[str, Any]:
    """For each class, the mean map on the mean face, and its most confident right and wrong predictions."""
    with np.load(file) as stored:
        maps = dict(zip(stored["clip_id"].tolist(), stored["heatmap"], strict=True))

    def face(row: Prediction) -> np.ndarray:
        return cv2.cvtColor(decode(checked[row["clip_id"]]["onset"]), cv2.COLOR_RGB2GRAY).astype(np.float32)

    shown = {}
    for label in classes:
        if rows := [row for row in predictions if label in row["has"]]:
            right, wrong = ([row for row in rows if (label in row["found"]) == hit] for hit in (True, False))
            wrong = wrong[: EXAMPLES // 2]
            examples = right[: EXAMPLES - len(wrong)] + wrong
            summed = sum(maps[row["clip_id"]].astype(np.float32) for row in rows)
            shown[label] = {
                "clips": len(rows),
                "mean": _overlay(np.asarray(sum(map(face, rows))) / len(rows), np.asarray(summed)),
                "examples": [(row, _overlay(face(row), maps[row["clip_id"]])) for row in examples],
            }
    return shown


def _overlay(face: np.ndarray, values: np.ndarray) -> Picture:
    colours = heat(cv2.resize(values.astype(np.float32), face.shape[::-1]))
    return picture(np.rint(HEAT_OPACITY * colours + (1 - HEAT_OPACITY) * face[..., None]).astype(np.uint8))

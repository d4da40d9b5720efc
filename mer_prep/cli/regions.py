"""Rank the regions of the face by how much they change in each class, as Graph-TCN's authors did."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from mer_cache import Bundle, open_bundle
from mer_cache._shared.errors import InputError
from mer_cache._shared.spreadsheet import csv_table
from mer_prep.face.scheme import landmark_name
from mer_prep.face.template import TEMPLATE

MARKED = 13  # regions per class, as in the paper
COLUMNS = 4


def write_ranking(path: Path, feature: str, out: Path) -> list[Path]:
    """Write the table and the picture of a bundle's `regions` feature into the folder `out`."""
    means = _class_means(open_bundle(path), feature)
    table, picture = out / "regions.csv", out / "regions.svg"
    if there := [file for file in (table, picture) if file.exists()]:
        raise InputError(f"{there[0]} exists. Remove it, or choose another --out.")
    rows = [
        {"label": label, "rank": rank, "landmark": landmark_name(point), "correlation": round(float(mean[point]), 6)}
        for label, mean in means.items()
        for rank, point in enumerate(mean.argsort(kind="stable").tolist(), 1)
    ]
    out.mkdir(parents=True, exist_ok=True)
    table.write_text(csv_table(rows), "utf-8")
    # The labels are stored as text, so the viewer draws them with its own fonts.
    with rc_context({"svg.fonttype": "none", "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _picture(means).savefig(picture)
    return [table, picture]


def _class_means(bundle: Bundle, name: str) -> dict[str, np.ndarray]:
    feature = bundle[name]
    if not (recipe := feature.description["recipe"]) or recipe[-1]["stage"] != "regions":
        raise InputError(f"{name} was not made by the regions stage. Bundle a feature with `stage: regions`.")
    scores, labels = feature.array(), np.array([clip["label"] or "(no label)" for clip in bundle.clips])
    return {str(label): scores[labels == label].mean(axis=0) for label in np.unique(labels)}


def _picture(means: dict[str, np.ndarray]) -> Figure:
    columns, rows = min(COLUMNS, len(means)), -(-len(means) // COLUMNS)
    figure, (x, y) = Figure((4.2 * columns, 4 * rows), layout="constrained"), TEMPLATE.T
    for position, (label, mean) in enumerate(means.items(), 1):
        axes, marked = figure.add_subplot(rows, columns, position), mean.argsort(kind="stable")[:MARKED]
        dots = axes.scatter(x, y, c=mean, s=110, cmap="YlOrRd_r", edgecolors="0.75", linewidths=0.5)
        axes.scatter(x[marked], y[marked], s=110, facecolors="none", edgecolors="black", linewidths=1.5)
        figure.colorbar(dots, label="correlation of onset and apex", shrink=0.7)
        axes.set(title=label, aspect="equal", ylim=(2.05, -0.6))
        axes.set_axis_off()
    figure.supxlabel(f"The {MARKED} regions that change most are circled.", fontsize="medium")
    return figure

"""One table of many experiments, with paired differences."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_cache._shared.spreadsheet import csv_table
from mer_train.evaluation.metrics import SCORES, bootstrap, evaluate, grouped_confusion, interval
from mer_train.evaluation.tables import latex_table, markdown_table, text_table
from mer_train.storage.results import PREDICTIONS, read_metrics

LAYOUTS = {"text": text_table, "markdown": markdown_table, "latex": latex_table}
LEGEND = (
    "± is the deviation over seeds. Brackets hold a 95% bootstrap interval over subjects. "
    "A difference is paired, from the first experiment on the same clips, labels and protocol."
)


def compare(folders: Sequence[Path], form: str) -> str:
    records = comparison(folders)
    if form == "csv":
        return csv_table(records)
    header = ["Experiment", "Method", "Feature", "Task", "Protocol", "Clips", "Seeds", "Accuracy", "UF1", "UAR"]
    rows = [[*header, "UF1 difference", "From"], *map(_cells, records)]
    notes = dict.fromkeys(record["note"] for record in records if record["note"])
    return LAYOUTS[form](rows, [LEGEND, *notes])


def comparison(folders: Sequence[Path]) -> list[dict[str, Any]]:
    """A record for each experiment. Its baseline is the first one that has its clips, labels and protocol."""
    names = [Path(os.path.abspath(folder)).name for folder in folders]  # noqa: PTH100, a link keeps its own name
    baselines: dict[Any, tuple[dict[str, Any], dict[str, np.ndarray]]] = {}
    records = []
    for folder, name in zip(folders, names, strict=True):
        metrics = read_metrics(folder)
        clips, scored, resampled = _score(folder)
        record: dict[str, Any] = {"experiment": name if names.count(name) == 1 else str(folder)}
        record |= {key: metrics[key] for key in ("method", "feature", "task", "protocol")}
        record |= {"clips": scored["clips"], "seeds": len(scored["seeds"])}
        baseline, theirs = baselines.setdefault((metrics["protocol"], clips), (record, resampled))
        paired = baseline is not record
        for score in SCORES:
            record |= _figures(score, scored[score], scored["interval"][score])
            record[f"{score}_spread"] = scored["spread"][score]
            change = _figures(
                f"{score}_difference", record[score] - baseline[score], interval(resampled[score] - theirs[score])
            )
            record |= change if paired else dict.fromkeys(change)
        record |= {"baseline": baseline["experiment"] if paired else None, "note": metrics["note"]}
        records.append(record)
    return records


def _score(folder: Path) -> tuple[Any, dict[str, Any], dict[str, np.ndarray]]:
    """What was predicted, its scores, and those of the bootstrap's resamples."""
    try:
        table = pq.read_table(folder / PREDICTIONS).sort_by([("seed", "ascending"), ("clip_id", "ascending")])
        seeds = len(table["seed"].unique())
        ids, people, labels = (table[key].to_pylist()[: len(table) // seeds] for key in ("clip_id", "person", "label"))
        classes, indices = np.unique([*labels, *table["predicted"].to_pylist()], return_inverse=True)
        true, predicted = indices[: len(ids)], indices[len(ids) :].reshape(seeds, len(ids))
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"{folder / PREDICTIONS} is damaged or lacks a column ({error}). Make it again with mer-train repeat."
        ) from error
    resampled = bootstrap(grouped_confusion(true, predicted, len(classes), people)[1])
    scored = evaluate(true, predicted, classes.tolist(), people, [""] * len(ids))
    return (tuple(ids), tuple(people), tuple(labels)), scored, resampled


def _figures(name: str, value: float, bounds: list[float]) -> dict[str, Any]:
    return {name: value, f"{name}_low": bounds[0], f"{name}_high": bounds[1]}


def _cells(record: dict[str, Any]) -> list[str]:
    def score(name: str) -> str:
        spread = record[f"{name}_spread"]
        return f"{record[name]:.3f}" + ("" if spread is None else f" ± {spread:.3f}")

    difference = "{uf1_difference:+.3f} [{uf1_difference_low:+.3f}, {uf1_difference_high:+.3f}]"
    return [
        *(str(record[key] or "") for key in ("experiment", "method", "feature", "task", "protocol", "clips", "seeds")),
        score("accuracy"),
        score("uf1") + " [{uf1_low:.3f}, {uf1_high:.3f}]".format(**record),
        score("uar"),
        "" if record["baseline"] is None else difference.format(**record),
        record["baseline"] or "",
    ]

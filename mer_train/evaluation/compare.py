"""One table of many experiments, with paired differences."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.spreadsheet import csv_table
from mer_train.evaluation.metrics import SCORES, bootstrap, evaluate, grouped_confusion, interval
from mer_train.evaluation.tables import latex_table, markdown_table, text_table
from mer_train.storage.outputs import check_file, csv_header
from mer_train.storage.results import OUTDATED, PREDICTIONS, SYNTHETIC_NOTE, read_metrics

LAYOUTS = {"text": text_table, "markdown": markdown_table, "latex": latex_table}
LEGEND = (
    "± is the deviation over seeds. Brackets hold a 95% bootstrap interval over subjects. "
    "A difference is paired, from the first experiment on the same clips, labels and protocol."
)
OUTDATED_NOTE = "Outdated: these scores are from earlier data or settings. Run the workflow again to remake them."
HEADER = ["Experiment", "Method", "Feature", "Task", "Protocol", "Clips", "Seeds", "Accuracy", "UF1", "UAR"]
HEADER += ["UF1 difference", "From"]


def compare(folders: Sequence[Path], form: str) -> str:
    return _table(comparison(folders), form)


def write_comparison(folders: Sequence[Path], form: str, out: Path) -> None:
    """It replaces an earlier table in any format, and nothing else."""
    records = comparison(folders)
    check_file(out, lambda path: _is_table(path, records), "a table as mer-train compare wrote it")
    with whole_file(out.resolve()) as partial:
        partial.write_text(_table(records, form), "utf-8")


def _table(records: list[dict[str, Any]], form: str) -> str:
    if form == "csv":
        return csv_table([record | {"note": " ".join(_notes([record])) or None} for record in records])
    return LAYOUTS[form]([HEADER, *map(_cells, records)], [LEGEND, *_notes(records)])


def _notes(records: list[dict[str, Any]]) -> list[str]:
    notes = [record["note"] for record in records] + [OUTDATED_NOTE for record in records if record["outdated"]]
    return list(dict.fromkeys(filter(None, notes)))


def _is_table(path: Path, records: list[dict[str, Any]]) -> bool:
    """Whether it has only our columns, or starts with our header and ends with one of our notes."""

    def words(text: str) -> str:
        """Without the markup, in which the formats differ."""
        return " ".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"\\begin\{tabular\}\{l+\}|\\[a-z]+", "", text)))

    columns = set(csv_header(path))
    if records[0].keys() - {"outdated"} <= columns <= records[0].keys():
        return True
    text, notes = words(path.read_text("utf-8")), [LEGEND, SYNTHETIC_NOTE, OUTDATED_NOTE, *_notes(records)]
    return text.startswith(" ".join(HEADER)) and text.endswith(tuple(map(words, notes)))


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
        record["outdated"] = (folder / OUTDATED).exists()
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
        record["experiment"] + " (outdated)" * record["outdated"],
        *(str(record[key] or "") for key in ("method", "feature", "task", "protocol", "clips", "seeds")),
        score("accuracy"),
        score("uf1") + " [{uf1_low:.3f}, {uf1_high:.3f}]".format(**record),
        score("uar"),
        "" if record["baseline"] is None else difference.format(**record),
        record["baseline"] or "",
    ]

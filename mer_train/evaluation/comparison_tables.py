"""A comparison as tables for a terminal, a paper or a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path

from mer_cache._shared.files import whole_file
from mer_cache._shared.spreadsheet import csv_table
from mer_train.data.targets import ACTION_UNITS
from mer_train.evaluation.compare import DATASET, SETTING, Record, comparison
from mer_train.evaluation.tables import latex_table, markdown_table, text_table
from mer_train.storage.outputs import check_file, csv_header
from mer_train.summary import SYNTHETIC_NOTE

LAYOUTS = {"text": text_table, "markdown": markdown_table, "latex": latex_table}
LEGEND_END = "from the first experiment on the same clips, labels and protocol."  # identifies tables of any release
LEGEND = (
    "Brackets hold a 95% bootstrap confidence interval over subjects. "
    f"Each difference is paired, and is measured {LEGEND_END}"
)
TEST_NOTE = "p is from a paired permutation test over subjects."
HOLM_NOTE = " It has Holm's correction for the {} tests in this table."
SPREAD_NOTE = "± is the standard deviation over seeds."
UNITS_NOTE = "For action units, UF1 is the mean F1, UAR the mean recall, and accuracy the fraction of exact matches."
OUTDATED_NOTE = "Outdated: these scores are from earlier data or settings. Run the workflow again to remake them."
OPENING = ["Experiment", "Method", "Feature"]
MEGC = {"smic": "SMIC", "casme2": "CASME II", "samm": "SAMM"}  # in the order of the challenge's table


def compare(folders: Sequence[Path], form: str) -> str:
    return _tables(comparison(folders), form)


def write_comparison(folders: Sequence[Path], form: str, out: Path) -> None:
    """It replaces an earlier table in any format, and nothing else."""
    records = comparison(folders)
    check_file(out, lambda path: _is_table(path, records), "an unchanged table from mer-train compare")
    with whole_file(out.resolve()) as partial:
        partial.write_text(_tables(records, form), "utf-8")


def _tables(records: list[Record], form: str) -> str:
    if form == "csv":
        return csv_table([record | {"note": " ".join(_warnings([record])) or None} for record in records])
    tests = sum(record["p"] is not None for record in records)
    notes = [TEST_NOTE + HOLM_NOTE.format(tests) * (tests > 1)] * bool(tests)
    notes += [SPREAD_NOTE] * any(record["uf1_spread"] is not None for record in records)
    notes += [UNITS_NOTE] * any(record["task"] == ACTION_UNITS for record in records)
    *first, last = filter(None, [_main_table(records), _dataset_table(records)])
    return "\n".join([*map(LAYOUTS[form], first), LAYOUTS[form](last, [*notes, LEGEND, *_warnings(records)])])


def _main_table(records: list[Record]) -> list[list[str]]:
    settings = [key for key in records[0] if key.startswith(SETTING)]
    header = [*OPENING, *(key.removeprefix(SETTING) for key in settings), "Task", "Protocol", "Clips", "Seeds"]
    rows = [[*header, "Accuracy", "UF1", "UAR", "UF1 difference", "p", "From"]]
    difference = "{uf1_difference:+.3f} [{uf1_difference_low:+.3f}, {uf1_difference_high:+.3f}]"
    for record in records:
        plain = (
            str(record[key] or "") for key in ("method", "feature", *settings, "task", "protocol", "clips", "seeds")
        )
        uf1 = _score(record, "uf1") + " [{uf1_low:.3f}, {uf1_high:.3f}]".format(**record)
        paired = ["", "", ""]
        if record["baseline"] is not None:
            p = "<0.001" if record["p_holm"] < 0.001 else f"{record['p_holm']:.3f}"
            paired = [difference.format(**record), p, record["baseline"]]
        rows.append([_name(record), *plain, _score(record, "accuracy"), uf1, _score(record, "uar"), *paired])
    return rows


def _dataset_table(records: list[Record]) -> list[list[str]]:
    """As MEGC2019 laid it out. Empty if no experiment has several datasets."""
    found = {key.removeprefix(DATASET).rpartition(":")[0] for key in records[0] if key.startswith(DATASET)}
    names = sorted(found, key=lambda name: ([*MEGC, name.lower()].index(name.lower()), name))
    parts = [("All", ""), *((MEGC.get(name.lower(), name), f"{DATASET}{name}:") for name in names)]
    columns = [(f"{title} {score.upper()}", start + score) for title, start in parts for score in ("uf1", "uar")]
    rows = [[_name(r), *("" if r[key] is None else f"{r[key]:.3f}" for _, key in columns)] for r in records]
    return [["Experiment", *(title for title, _ in columns)], *rows] if found else []


def _name(record: Record) -> str:
    return record["experiment"] + " (outdated)" * record["outdated"]


def _score(record: Record, name: str) -> str:
    spread = record[f"{name}_spread"]
    return f"{record[name]:.3f}" + ("" if spread is None else f" ± {spread:.3f}")


def _warnings(records: list[Record]) -> list[str]:
    notes = [record["note"] for record in records] + [OUTDATED_NOTE for record in records if record["outdated"]]
    return list(dict.fromkeys(filter(None, notes)))


def _is_table(path: Path, records: list[Record]) -> bool:
    """Whether it has only our columns, or starts with our header and ends with one of our notes."""

    def words(text: str) -> str:
        """Without the markup, in which the formats differ."""
        return " ".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"\\begin\{tabular\}\{l+\}|\\[a-z]+", "", text)))

    found, ours = (
        {key for key in keys if not key.startswith((SETTING, DATASET))} for keys in (csv_header(path), records[0])
    )
    if ours - {"outdated", "p", "p_holm"} <= found <= ours:
        return True
    text, notes = words(path.read_text("utf-8")), [LEGEND_END, SYNTHETIC_NOTE, OUTDATED_NOTE, *_warnings(records)]
    return text.startswith(" ".join(OPENING)) and text.endswith(tuple(map(words, notes)))

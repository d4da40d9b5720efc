"""A sheet's other columns, such as age or sex, which are copied into the bundle."""

import logging
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

from mer_cache.machine_paths import ABSOLUTE_PATH
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.sheets import UNSAVED, SheetRow

Cell = str | int | float | None

BUNDLE_COLUMNS = (*Clip("", "").row(), "findings")
PRIVATE = ("_", "#")  # a heading that starts with one of these keeps its column out of the bundle
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-][0-9]{1,3})?")
THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
# A folder and a file in it, such as ann/smile.mp4, unless it is a web address.
RELATIVE_PATH = re.compile(r"(?!https?://).*\S[/\\][^/\\]+\.[A-Za-z][A-Za-z0-9]{1,3}")

log = logging.getLogger(__name__)


def own_columns(rows: Sequence[SheetRow], used: Collection[str] = ()) -> list[dict[str, Cell]]:
    """For each row, its cells by heading, in lower case.

    Columns that are empty, private, `used` otherwise or hold paths are left out.
    """
    columns: dict[str, Sequence[Cell]] = {}
    for column in zip(*(row.others for row in rows), strict=True):
        heading = " ".join(unicodedata.normalize("NFC", column[0][0]).lower().split())
        cells = [unicodedata.normalize("NFC", cell) for _, cell in column]
        if heading.startswith(PRIVATE) or not heading or not any(cells) or column[0][0] in used:
            continue
        if UNSAVED in cells:
            log.warning(
                f"{rows[0].path}: the column {heading!r} is left out of bundles, because it has a formula with no "
                "saved value. To keep it, open the workbook in a spreadsheet program, recalculate it and save it."
            )
            continue
        if path := next((c for c in cells if ABSOLUTE_PATH.search(c) or RELATIVE_PATH.fullmatch(c)), None):
            log.warning(
                f"{rows[0].path}: the column {heading!r} is left out of bundles, because it holds a path, {path!r}. "
                "To leave it out without this warning, start its heading with '_'."
            )
            continue
        columns[_name(heading, columns)] = _numbers(cells) or [cell or None for cell in cells]
    return [{name: cells[index] for name, cells in columns.items()} for index in range(len(rows))]


def _name(heading: str, used: Collection[str]) -> str:
    """The heading itself, unless a bundle or an earlier column has that name."""
    name = stem = f"own_{heading}" if heading in BUNDLE_COLUMNS else heading
    number = 1
    while name in used:
        name = f"{stem}_{(number := number + 1)}"
    return name


def _numbers(cells: list[str]) -> list[Cell] | None:
    """The column as numbers, or None if that would lose or guess anything."""
    # A program that saves a column with gaps writes 23 as 23.0.
    texts = {cell: re.sub(r"^(-?[0-9]+)\.0$", r"\1", cell) for cell in cells if cell.lower() not in MISSING}
    values: dict[str, int | float]
    if all(map(WHOLE.fullmatch, texts.values())):
        values = {cell: int(text) for cell, text in texts.items()}
    elif all(DECIMAL.fullmatch(text) and Decimal(repr(float(text))) == Decimal(text) for text in texts.values()):
        values = {cell: float(text) for cell, text in texts.items()}
        pointed = [text for text in texts.values() if "." in text]
        if all(map(THOUSANDS.fullmatch, pointed)) and any(text.endswith("0") for text in pointed):
            return None  # in some locales 1.500 is fifteen hundred
    else:
        return None
    # Codes such as 1.1 and 1.10 would become one.
    distinct = len(set(values.values())) == len(set(texts.values()))
    return [values.get(cell) for cell in cells] if values and distinct else None

"""Read an annotation sheet (.xlsx, .xls, .ods or .csv) into rows of text."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from mer_prep.errors import InputError

WORKBOOKS = (".xlsx", ".xls", ".ods")
HEADER_WITHIN = 50  # rows
NO_NUMBER = ("", "/", "\\", "-", "na", "n/a", "nan", "none", "null")


class NoHeader(InputError):
    """The file is not the sheet that was looked for."""


@dataclass(frozen=True)
class Columns:
    """The headings that each field may have. Case, spaces and punctuation in them do not count."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class SheetRow:
    where: str
    cells: Mapping[str, str]

    def text(self, name: str) -> str | None:
        return self.cells.get(name) or None

    def required(self, name: str) -> str:
        if not self.cells[name]:
            raise InputError(f"{self.where}: the {name} is empty. Fill it in, or delete the row.")
        return self.cells[name]

    def frame(self, name: str) -> int | None:
        cell = self.cells.get(name, "")
        if cell.lower() in NO_NUMBER:
            return None
        # "1.000" is left out: in some locales it is a thousand.
        if not (match := re.fullmatch(r"([0-9]{1,15})([.,]00?)?", cell)):
            raise InputError(f"{self.where}: the {name} is {cell!r}, not a frame number. Correct the cell.")
        return int(match[1])

    def rate(self, name: str) -> float | None:
        cell = self.cells.get(name, "")
        if cell.lower() in NO_NUMBER:
            return None
        if not re.fullmatch(r"[0-9]+(\.[0-9]+|,[0-9]{1,2})?", cell) or not (rate := float(cell.replace(",", "."))):
            raise InputError(f"{self.where}: the {name} is {cell!r}, not a rate such as 29.97. Correct the cell.")
        return rate


def read_sheet(path: Path, columns: Columns) -> list[SheetRow]:
    """The rows under the first header that has all required columns."""
    fields = {_key(h): name for name, headings in {**columns.required, **columns.optional}.items() for h in headings}
    nearest: set[str] = set()
    for table in _tables(path):
        for index, header in enumerate(table[:HEADER_WITHIN]):
            names = [fields.get(_key(cell)) for cell in header]
            found = {name for name in columns.required if name in names}
            if len(found) == len(columns.required):
                _check_header(f"{path}, row {index + 1}", header, names, fields)
                return list(_rows(path, table, index, names))
            nearest = max(nearest, found, key=len)
    missing = [headings[0] for name, headings in columns.required.items() if name not in nearest]
    raise NoHeader(f"{path} has no column {', '.join(missing)}. Check its header row.")


def _check_header(where: str, header: list[str], names: list[str | None], fields: dict[str, str]) -> None:
    absent = [heading for heading, name in fields.items() if name not in names]
    for cell, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise InputError(f"{where}: more than one column gives the {name}. Keep one.")
        # A misspelt optional column would be passed over, and its values with it.
        if not name and (close := get_close_matches(_key(cell), absent, n=1, cutoff=0.8)):
            raise InputError(f"{where}: is the column {cell!r} meant to be {fields[close[0]]!r}? Rename it.")


def _rows(path: Path, table: list[list[str]], header: int, names: list[str | None]) -> Iterator[SheetRow]:
    for number, row in enumerate(table[header + 1 :], header + 2):
        where = f"{path}, row {number}"
        if any(row[len(names) :]):
            raise InputError(f"{where} has more cells than the header. Quote a cell that holds the separator.")
        cells = {name: cell for name, cell in zip(names, row + [""] * len(names), strict=False) if name}
        if any("\n" in cell for cell in cells.values()):
            raise InputError(f"{where} has a line break in a cell. Remove it, or close its quotation mark.")
        if any(cells.values()) and row != table[header]:
            yield SheetRow(where, cells)


def _tables(path: Path) -> Iterator[list[list[str]]]:
    """Each worksheet of a workbook, or a text file split by each separator in turn."""
    if path.suffix.lower() in WORKBOOKS:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(path) as book:
                sheets = [book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in book.sheet_names]
        except CalamineError as error:
            raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again.") from error
        yield from ([[_text(cell) for cell in row] for row in sheet] for sheet in sheets)
        return
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t":
            rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            yield [[_text(cell) for cell in row] for row in rows]
    except (UnicodeError, csv.Error) as error:
        raise InputError(f'{path} cannot be read ({error}). Save it as "CSV UTF-8" or as .xlsx.') from error


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()

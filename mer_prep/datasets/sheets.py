"""Read an annotation sheet (.xlsx, .xls, .ods or .csv) into rows of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.datasets.formulas import unsaved_formulas
from mer_prep.video.limits import check_table_size

WORKBOOKS = (".xlsx", ".xls", ".ods")
HEADER_WITHIN = 50  # rows
MAX_ROWS = 1 << 20  # of a worksheet
# Common spellings of a missing value. "None" may be a class.
BLANK = ("", "/", "\\", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "null")
NO_NUMBER = (*BLANK, "#n/a", "none")
UNSAVED = "#UNSAVED!"  # stands for a formula that has no saved value
FORMULA_ERROR = re.compile(r"#(UNSAVED!|N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
# "1.000" is left out: in some locales it is a thousand.
WHOLE_NUMBER = re.compile(r"([0-9]{1,15})(?:[.,]00?)?")

Table = list[list[str]]


class NoHeader(InputError):
    """The file is not the sheet that was looked for."""


@dataclass(frozen=True)
class Columns:
    """The headings that each field may have. Case, spaces and punctuation in them do not count."""

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]]
    known: Callable[[str], object] = lambda heading: False  # whether another heading is not a misspelling


@dataclass(frozen=True)
class SheetRow:
    path: Path
    number: int
    cells: Mapping[str, str]
    others: Sequence[tuple[str, str]] = ()  # the heading and cell of each column that is no field
    headings: Mapping[str, str] = field(default_factory=dict)  # of the fields, as the sheet spells them

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.number}"

    def refuse(self, name: str, wanted: str) -> InputError:
        return cell_fault(self, name, self.cells[name], wanted)

    def text(self, name: str) -> str | None:
        """None for a cell that is empty or marks a missing value, such as NA."""
        return None if (text := self._typed(name)).lower() in BLANK else text

    def _typed(self, name: str) -> str:
        """A spreadsheet turns the text 12 into a number, and another program saves that as 12.0."""
        cell = self.cells.get(name, "")
        if FORMULA_ERROR.fullmatch(cell):
            raise self.refuse(name, "a value")
        return re.sub(r"^([0-9]+)\.0$", r"\1", unicodedata.normalize("NFC", cell))

    def required(self, name: str) -> str:
        """The cell as it is typed, because NA may be somebody's initials."""
        if not (text := self._typed(name)):
            raise InputError(f"{self.where}: the {name} is empty. Fill it in, or delete the row.")
        return text

    def frame(self, name: str) -> int | None:
        cell = self.cells.get(name, "")
        if cell.lower() in NO_NUMBER:
            return None
        if not (match := WHOLE_NUMBER.fullmatch(cell)):
            raise self.refuse(name, "a frame number")
        return int(match[1])

    def rate(self, name: str) -> float | None:
        cell = self.cells.get(name, "")
        if cell.lower() in NO_NUMBER:
            return None
        if not re.fullmatch(r"[0-9]+(\.[0-9]+|,[0-9]{1,2})?", cell) or not (rate := float(cell.replace(",", "."))):
            raise self.refuse(name, "a frame rate such as 29.97")
        return rate


def cell_fault(row: SheetRow, name: str, cell: str, wanted: str) -> InputError:
    if cell == UNSAVED:
        return InputError(
            f"{row.where}: the {name} is a formula with no saved value. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )
    return InputError(f"{row.where}: the {name} is {cell!r}, not {wanted}. Correct the cell.")


def read_sheet(path: Path, columns: Columns, wanted: Callable[[str], bool] = lambda title: True) -> list[SheetRow]:
    """The rows under the header that has all required columns, in the worksheets whose title is `wanted`."""
    fields = {
        heading_key(h): name for name, headings in {**columns.required, **columns.optional}.items() for h in headings
    }
    nearest: set[str] = set()
    found: dict[str, list[SheetRow]] = {}
    for title, table in _tables(path):
        for index, header in enumerate(table[:HEADER_WITHIN] if wanted(title) else []):
            names = [fields.get(heading_key(cell)) for cell in header]
            nearest = max(nearest, present := set(columns.required) & set(names), key=len)
            if len(present) == len(columns.required):
                _check_header(f"{path}, row {index + 1}", header, names, fields, columns)
                rows = _rows(path, table, index + 1, names, header)
                found[title] = [row for row in rows if table[row.number - 1] != header]
                break
        if "" in found:  # a text file has one separator
            break
    if not found:
        missing = [headings[0] for name, headings in columns.required.items() if name not in nearest]
        raise NoHeader(f"{path} has no column {', '.join(missing)}. Check its header row.")
    filled = {title: rows for title, rows in found.items() if rows}
    if differ(list(filled.values())):
        raise InputError(f"{path} lists different clips in the worksheets {' and '.join(filled)}. Keep one.")
    return next(iter(filled.values()), [])


def read_headless_sheet(path: Path, names: Sequence[str | None], mark: re.Pattern[str]) -> list[SheetRow]:
    """The rows of a table that is known by a cell matching `mark`. Its columns are `names`, from its first on."""
    for _, table in _tables(path):
        marked = [row for row in table if len(row) >= len(names) and any(map(mark.fullmatch, row))]
        if marked:
            margin = min(next(column for column, cell in enumerate(row) if cell) for row in marked)
            width = max(map(len, marked))
            return list(_rows(path, table, 0, [*[None] * margin, *names, *[None] * (width - margin - len(names))]))
    raise NoHeader(f"{path} has no rows of {', '.join(filter(None, names))}.")


def sheet_files(folder: Path) -> list[Path]:
    """The sheets in a folder, except hidden files and the lock files of open workbooks."""
    files = (file for file in folder.glob("[!.~]*") if file.suffix.lower() in (*WORKBOOKS, ".csv"))
    return sorted(files)


def differ(tables: list[list[SheetRow]]) -> bool:
    return any([row.cells for row in other] != [row.cells for row in tables[0]] for other in tables[1:])


def _check_header(
    where: str, header: list[str], names: list[str | None], fields: dict[str, str], columns: Columns
) -> None:
    absent = [heading for heading, name in fields.items() if name not in names]
    for cell, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise InputError(f"{where}: more than one column gives the {name}. Keep one.")
        # A misspelt optional column would be ignored, and its values would be lost.
        if not (name or columns.known(cell)) and (
            close := get_close_matches(heading_key(cell), absent, n=1, cutoff=0.8)
        ):
            raise InputError(f"{where}: is the column {cell!r} meant to be {fields[close[0]]!r}? Rename it.")


def _rows(
    path: Path, table: Table, start: int, names: list[str | None], header: Sequence[str] = ()
) -> Iterator[SheetRow]:
    headings = {name: heading for name, heading in zip(names, header, strict=False) if name}
    for number, cells in enumerate(table[start:], start + 1):
        padded = cells + [""] * len(names)
        named = {name: cell for name, cell in zip(names, padded, strict=False) if name}
        others = [
            (heading, cell) for heading, name, cell in zip(header, names, padded, strict=False) if heading and not name
        ]
        row = SheetRow(path, number, named, others, headings)
        if any(cells[len(names) :]):
            raise InputError(f"{row.where} has more cells than the header. Quote a cell that holds the separator.")
        # In a text file, an unclosed quotation mark merges the following rows into one cell.
        if any("\n" in cell for cell in named.values()) or (path.suffix.lower() not in WORKBOOKS and _swallows(cells)):
            raise InputError(f"{row.where} has a line break in a cell. Remove it, or close its quotation mark.")
        if any(named.values()):
            yield row


def _swallows(cells: list[str]) -> bool:
    """Whether a line within a cell has as many separators as a row."""
    lines = [line for cell in cells for line in cell.split("\n")[1:]]
    return any(line.count(separator) >= len(cells) - 1 for line in lines for separator in ",;\t")


def _tables(path: Path) -> Iterator[tuple[str, Table]]:
    """Each worksheet of a workbook, or a text file split by each separator in turn, with its title."""
    check_table_size(path)
    if path.suffix.lower() in WORKBOOKS:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(path) as book:
                tables = [(title, _table(book, title, path)) for title in book.sheet_names]
        except CalamineError as error:
            raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again.") from error
        for title, row, column in unsaved_formulas(path):
            _mark_unsaved(dict(tables).get(title, []), row, column)
        yield from tables
        return
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t":
            rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            yield "", [[_text(cell) for cell in row] for row in rows]
    except (UnicodeError, csv.Error) as error:
        raise InputError(f'{path} cannot be read ({error}). Save it as "CSV UTF-8" or as .xlsx.') from error


def _table(book: Any, title: str, path: Path) -> Table:
    """A cell that is merged over several rows is stored in the first, and meant for all."""
    merges = path.suffix.lower() != ".ods"  # for which the library does not give them
    sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
    table = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in table[top + 1 : bottom + 1]:
            row[column : column + 1] = table[top][column : column + 1]
    return table


def _mark_unsaved(table: Table, row: int, column: int) -> None:
    """A column past the table's last has no heading, so it is not read."""
    if table and 0 <= column < len(table[0]) and 0 <= row < MAX_ROWS:
        table += [[] for _ in range(len(table), row + 1)]
        table[row] += [""] * (len(table[0]) - len(table[row]))
        table[row][column] = UNSAVED


def _text(cell: object) -> str:
    cell = getattr(cell, "value", cell)  # a formula's error, such as #REF!
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip().strip("\u200b\ufeff")


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()

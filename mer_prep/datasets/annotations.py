"""The annotations of a published dataset: find its sheet, and turn the rows into clips."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.recordings import EventType
from mer_prep.datasets.sheets import WHOLE_NUMBER, Columns, NoHeader, SheetRow, differ, read_sheet, sheet_files

# (subject/clip, field, the wrong value) -> the right one. A copy of the sheet that has another value is left alone.
Errata = Mapping[tuple[str, str, object], object]
Parser = Callable[[Path], list[SheetRow]]

SUBJECT = re.compile(rf"[A-Za-z.]*\s*{WHOLE_NUMBER.pattern}")
NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")


@dataclass(frozen=True)
class Workbook:
    """The sheet that lists a dataset's clips."""

    dataset: str
    name: str  # the publisher's file name
    sibling: str = ""  # a pattern in the name of the publisher's other workbook, which users may choose by mistake
    in_parts: bool = False  # Several sheets may each list some of the clips.
    subject: re.Pattern[str] = SUBJECT  # Its first group is the subject's number.
    lists: str = "micro-expressions"


def read_download(
    folders: Folders,
    sheet: Path | None,
    workbook: Workbook,
    columns: Columns,
    subject_name: str,
    fps: float | None,
    errata: Errata | None = None,
) -> list[Clip]:
    """The clips of a dataset that has one row and one folder for each. `subject_name` formats a subject's number."""

    def parse(path: Path) -> list[SheetRow]:
        # CASME II, SAMM and MMEW have the same headings, so only the clip names distinguish their sheets.
        rows = read_sheet(path, columns)
        names = {name for _, name in folders.found}
        listed = [row.cells["clip"] for row in rows if row.cells["clip"]]
        if listed and names.isdisjoint(map(str.casefold, listed)):
            raise NoHeader(f"none of the clips in {path}, such as {listed[0]}, has a folder.")
        return rows

    return [
        folders.locate(to_clip(row, subject_name.format(subject), row.required("clip"), fps, errata), subject)
        for subject, row in annotations(folders.sheet_places(), sheet, parse, workbook)
    ]


def annotations(
    places: list[Path], sheet: Path | None, parse: Parser, workbook: Workbook, named: str = ""
) -> list[tuple[int, SheetRow]]:
    """Each clip's row, after its subject's number.

    Without `sheet`, the sheet is the file in `places` that `parse` accepts and whose name contains `named`.
    """
    rows = []
    for row in _named_rows(places, sheet, parse, workbook) if sheet else _find_rows(places, parse, workbook, named):
        if match := workbook.subject.fullmatch(row.cells["subject"]):
            rows.append((int(match[1]), row))
        # A row with no frame numbers either is a title, or one of the notes that some copies end with.
        elif any(WHOLE_NUMBER.fullmatch(row.cells.get(field, "")) for field in ("onset", "offset", "objective")):
            raise row.refuse("subject", "a number")
    return rows


def _named_rows(places: list[Path], sheet: Path, parse: Parser, workbook: Workbook) -> list[SheetRow]:
    try:
        return parse(sheet)
    except NoHeader as error:
        for file in (file for place in (*places, sheet.parent) for file in sheet_files(place)):
            if _lists_clips(file, parse):
                raise InputError(
                    f"{sheet} does not list {workbook.dataset}'s clips, but {file} does. "
                    "Choose that file with `sheet:`."
                ) from error
        raise _missing({sheet: error}, workbook, "") from error


def _lists_clips(file: Path, parse: Parser) -> bool:
    try:
        return bool(parse(file))
    except (InputError, OSError):
        return False


def _find_rows(places: list[Path], parse: Parser, workbook: Workbook, named: str) -> list[SheetRow]:
    sheets, refusals = {}, {}
    for file in (file for place in places for file in sheet_files(place) if named in file.name.lower()):
        try:
            sheets[file] = parse(file)
        except NoHeader as error:
            refusals[file] = error
    if not sheets:
        raise _missing(refusals, workbook, f"found no annotation sheet in {places[0]}. Give its path with `sheet:`. ")
    # Sheets that share a clip are copies of one part, and must agree.
    parts: list[dict[Path, list[SheetRow]]] = []
    for file, rows in sheets.items():
        part = next((part for part in parts if not workbook.in_parts or _share_a_clip(rows, part)), None)
        if part is None:
            parts.append(part := {})
        part[file] = rows
        if differ(list(part.values())):
            remedy = "Keep one" if named else "Choose one with `sheet:`"
            raise InputError(f"the sheets {' and '.join(map(str, part))} differ. {remedy}.")
    return [row for part in parts for row in next(iter(part.values()))]


def _share_a_clip(rows: list[SheetRow], sheets: Mapping[Path, list[SheetRow]]) -> bool:
    clips = {row.cells["clip"].casefold() for row in rows} - {""}
    return any(row.cells["clip"].casefold() in clips for other in sheets.values() for row in other)


def _missing(refusals: Mapping[Path, NoHeader], workbook: Workbook, opening: str) -> InputError:
    """The error for a missing sheet. Another workbook of the same download proves which dataset is meant."""
    right = f"{workbook.dataset}'s {workbook.lists} are listed in a workbook such as {workbook.name}"
    for file in refusals:
        if workbook.sibling and re.search(workbook.sibling, file.name, re.IGNORECASE):
            return InputError(
                f"{file} is another of the publisher's workbooks. {right}. Choose that file with `sheet:`."
            )
    return NoHeader(f"{opening}{''.join(f'{error} ' for error in list(refusals.values())[:3])}{right}.")


def to_clip(row: SheetRow, subject: str, name: str, fps: float | None, errata: Errata | None = None) -> Clip:
    clip = Clip(
        subject,
        name,
        label=unicodedata.normalize("NFKC", row.text("label") or "").lower().strip(" .,;") or None,
        aus=row.text("aus"),
        fps=fps or row.rate("fps"),
        onset=row.frame("onset"),
        apex=row.frame("apex"),
        offset=row.frame("offset"),
        objective=objective_class(row),
        sheet=row.path,
    )
    for (faulty, field, wrong), right in (errata or {}).items():
        if faulty.casefold() == clip.name.casefold() and getattr(clip, field) == wrong:
            setattr(clip, field, right)
            clip.repairs.append(f"{field} {wrong} is a known erratum, so {right} is used")
    if "apex" in row.cells and clip.apex is None:
        clip.repairs.append("the sheet gives no apex, so it is estimated")
    return clip


def require_ends(clip: Clip) -> Clip:
    """Require an onset and an offset, because the first and last frames of a long recording are not the clip's."""
    problem = (
        f"{clip.path} is a long recording, and {clip.sheet} gives no onset or no offset for this clip. "
        "Add the missing frame under `corrections` in the config."
    )
    clip.lacks |= {
        end: problem for end, lacking in (("onset", clip.onset is None), ("offset", not clip.offset)) if lacking
    }
    return clip


def event_type(row: SheetRow) -> EventType:
    """Sheets write `Micro - 1/2`, `macro-expression`, or the abbreviations ME and MaE."""
    if not (match := re.match(r"(micro|me$)|macro|mae$", row.cells["type"], re.IGNORECASE)):
        raise row.refuse("type", "micro-expression or macro-expression")
    return "micro" if match[1] else "macro"


def objective_class(row: SheetRow) -> int | None:
    if not (text := row.text("objective")):
        return None
    for number, numeral in enumerate(NUMERALS, 1):
        if text.upper() == numeral or ((match := WHOLE_NUMBER.fullmatch(text)) and int(match[1]) == number):
            return number
    raise row.refuse("objective", "a class from 1 to 7")

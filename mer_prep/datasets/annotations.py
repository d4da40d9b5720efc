"""The annotations of a published dataset: find its sheet, and turn the rows into clips."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import WHOLE_NUMBER, Columns, NoHeader, SheetRow, differ, read_sheet, sheet_files

# (subject/clip, field, the wrong value) -> the right one. A copy of the sheet that has another value is left alone.
Errata = Mapping[tuple[str, str, object], object]
Parser = Callable[[Path], list[SheetRow]]

SUBJECT = re.compile(rf"[A-Za-z.]*\s*{WHOLE_NUMBER.pattern}")
NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")


def read_download(
    folders: Folders, sheet: Path | None, columns: Columns, subject_name: str, fps: float, errata: Errata | None = None
) -> list[Clip]:
    """The clips of a dataset that has one row and one folder for each. `subject_name` formats a subject's number."""
    return [
        folders.locate(to_clip(row, subject_name.format(subject), row.required("clip"), fps, errata), subject)
        for subject, row in annotations(folders.sheet_places(), sheet, partial(read_sheet, columns=columns))
    ]


def annotations(places: list[Path], sheet: Path | None, parse: Parser, named: str = "") -> list[tuple[int, SheetRow]]:
    """Each clip's row, after its subject's number.

    With no `sheet`, it is the one in `places` that `parse` knows and whose name contains `named`.
    """
    rows = []
    for row in parse(sheet) if sheet else _find_rows(places, parse, named):
        if match := SUBJECT.fullmatch(row.cells["subject"]):
            rows.append((int(match[1]), row))
        # A row with no frame numbers either is a title, or one of the notes that some copies end with.
        elif any(WHOLE_NUMBER.fullmatch(row.cells.get(field, "")) for field in ("onset", "offset", "objective")):
            raise row.refuse("subject", "a number")
    return rows


def _find_rows(places: list[Path], parse: Parser, named: str) -> list[SheetRow]:
    sheets, refusals = {}, []
    for file in (file for place in places for file in sheet_files(place) if named in file.name.lower()):
        try:
            sheets[file] = parse(file)
        except NoHeader as error:
            refusals.append(f" {error}")
    if not sheets:
        raise NoHeader(f"found no annotation sheet in {places[0]}. Name it with `sheet:`.{''.join(refusals[:3])}")
    if differ(list(sheets.values())):
        remedy = "Keep one" if named else "Choose one with `sheet:`"
        raise InputError(f"the sheets {' and '.join(map(str, sheets))} differ. {remedy}.")
    return next(iter(sheets.values()))


def to_clip(row: SheetRow, subject: str, name: str, fps: float, errata: Errata | None = None) -> Clip:
    clip = Clip(
        subject,
        name,
        label=unicodedata.normalize("NFKC", row.text("label") or "").lower().strip(" .,;") or None,
        aus=row.text("aus"),
        fps=fps,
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
    """For a clip in a long recording, whose own ends must not stand in for the clip's."""
    problem = f"{clip.path} is a long recording, and {clip.sheet} lacks the onset or offset. Add it under corrections."
    clip.lacks |= {
        end: problem for end, lacking in (("onset", clip.onset is None), ("offset", not clip.offset)) if lacking
    }
    return clip


def objective_class(row: SheetRow) -> int | None:
    if not (text := row.text("objective")):
        return None
    for number, numeral in enumerate(NUMERALS, 1):
        if text.upper() == numeral or ((match := WHOLE_NUMBER.fullmatch(text)) and int(match[1]) == number):
            return number
    raise row.refuse("objective", "a class from 1 to 7")

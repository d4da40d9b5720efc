"""The columns of a user's sheet that say where a clip starts, peaks and ends, in frames or as times."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import ENDS, Mark, Unit
from mer_prep.datasets.own_columns import PRIVATE
from mer_prep.datasets.sheets import NO_NUMBER, WHOLE_NUMBER, SheetRow, cell_fault, heading_key

ROLES = {"onset": "onset|start|begin|timerelative", "apex": "apex|peak", "offset": "offset|end|stop"}
ROLES["duration"] = "duration"
# What a heading may say after its role, and the units that this leaves. Those that come first are preferred.
UNITS: dict[str, tuple[Unit, ...]] = {
    "f|frames?|frame(no|nr|num|number|idx|index)": ("frames",),
    "(time)?(in)?(s|sf|secs?|seconds?|ssmsec)": ("seconds",),
    "(time)?(in)?(ms|msecs?|millis|milliseconds?)": ("milliseconds",),
    "(time)?(in)?(hmsf|(hh)?mmss(ms|fff|sss)?)": ("seconds",),  # which a spreadsheet may have rounded
    "time(stamp)?": ("seconds", "milliseconds"),
    "": ("frames", "seconds", "milliseconds"),
}
# BORIS's own count of frames, Observer's whole seconds and their remainder, and time codes, which end in a frame.
UNREADABLE = r"imageindex(start|stop)|timerelative(hms|f)|(begin|start|end|duration)(time)?(pal|pal50|ntsc|hhmmssff)"
CLOCK = re.compile(r"(?:([0-9]{1,3}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)")
NUMBER = re.compile(r"([0-9]{1,15}(?:[.,][0-9]*)?|[.,][0-9]+) ?(s|sec|ms)?")
HUNDREDTHS = re.compile(r"[0-9]+[.,]00")  # as seconds are typed, and as a spreadsheet may show any number
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


class Column(NamedTuple):
    heading: str
    role: str
    units: tuple[Unit, ...]  # none if it cannot be read
    rank: int  # of its units, or -1 for a plain onset, apex or offset

    @property
    def preference(self) -> tuple[int, bool]:
        return self.rank, self.role not in heading_key(self.heading)


def span_column(heading: str) -> Column | None:
    key = heading_key(heading)
    if heading.startswith(PRIVATE) or re.fullmatch(f"({'|'.join(ROLES.values())})s", heading.lower()):
        return None
    if re.fullmatch(UNREADABLE, key):
        role = next(role for role, words in ROLES.items() if re.search(words, key))
        return Column(heading, role, (), len(UNITS))
    # BORIS's "Time offset (s)" is no clip's offset.
    key = re.sub(r"^(frame|time(?!offset|relative))(onset|start|begin|apex|peak|offset|end|stop)", r"\2\1", key)
    for role, words in ROLES.items():
        for rank, (ending, units) in enumerate(UNITS.items()):
            if re.fullmatch(f"({words})({ending})", key):
                return Column(heading, role, units, -1 if key in ENDS else rank)
    return None


def read_spans(rows: Sequence[SheetRow], unit: Unit | None) -> tuple[list[dict[str, Mark]], set[str]]:
    """For each row its onset, apex, offset and duration, as far as it gives them; and the headings that are used up.

    `unit` is that of the columns whose headings state none.
    """
    cells = [
        {**{row.headings[end]: row.cells[end] for end in ENDS if end in row.cells}, **_others(row)} for row in rows
    ]
    filled = [{heading: cell for heading, cell in row.items() if cell.lower() not in NO_NUMBER} for row in cells]
    every = [column for heading in (cells[0] if cells else ()) if (column := span_column(heading))]
    columns = _candidates([column for column in every if any(column.heading in row for row in filled)], rows)
    marks, used = list[dict[str, Mark]](), set[str]()
    for row, given in zip(rows, filled, strict=True):
        marks.append(found_marks := {})
        for role in ROLES:
            column = next((c for c in columns if c.role == role and c.heading in given), None)
            if column and (role != "duration" or ("onset" in found_marks and "offset" not in found_marks)):
                found_marks[role] = _mark(row, column, given[column.heading], unit)
                used.add(column.heading)
        if any(mark.values.keys() != {"frames"} for mark in found_marks.values()):
            _check_no_shift(row)
    # The tools write one time in several forms. Beside frame numbers, though, times are the user's own columns.
    timed = any(column.heading in used and column.rank > 0 for column in columns)
    return marks, used | {column.heading for column in every if timed and len(column.units) < 2}


def _candidates(columns: list[Column], rows: Sequence[SheetRow]) -> list[Column]:
    """The columns to try, in order."""
    columns = sorted(columns, key=lambda column: (column.role, column.preference))
    best = {column.role: column for column in reversed(columns)}
    for column in columns:
        if column.units and column is not (first := best[column.role]) and column.preference == first.preference:
            raise InputError(
                f"{rows[0].path}: both {first.heading!r} and {column.heading!r} give the {column.role}. "
                "Start the heading of the wrong column with '_'."
            )
    # Beside a column that is surely the apex, a plain `peak` may be anything, such as an intensity.
    return [column for column in columns if column is best[column.role] or len(column.units) < 2]


def _others(row: SheetRow) -> dict[str, str]:
    headings = [heading for heading, _ in row.others]
    if twice := [heading for heading in headings if headings.count(heading) > 1 and span_column(heading)]:
        raise InputError(f"{row.path} has more than one column {twice[0]!r}. Keep one.")
    return dict(row.others)


def _mark(row: SheetRow, column: Column, cell: str, unit: Unit | None) -> Mark:
    if not column.units:
        raise InputError(
            f"{row.where}: the column {column.heading!r} does not give the {column.role} exactly. Also export seconds "
            f"or milliseconds. If the column contains frame numbers, rename it to '{column.role} frame'."
        )
    units = column.units
    if len(units) > 1 and unit in units:
        units = (unit,)
    elif column.rank < 0:
        units = ("frames", "seconds") if HUNDREDTHS.fullmatch(cell) else ("frames",)
    if values := _values(cell, units, may_be_time=column.units != ("frames",)):
        return Mark(column.heading, values)
    wanted: dict[tuple[Unit, ...], str] = {
        ("frames",): "a frame number",
        ("milliseconds",): "milliseconds such as 12480",
    }
    name = column.role if column.rank < 0 else f"column {column.heading!r}"
    fault = str(cell_fault(row, name, cell, wanted.get(units, "a time such as 12.48 or 00:12.480")))
    if column.rank < 0 and NUMBER.fullmatch(cell):
        fault += f" For times, give the dataset `unit: seconds`, or name the column '{column.role} (s)'."
    elif column.rank >= 0 and len(column.units) > 1:
        fault += f" If the column is not the {column.role}, start its heading with '_'."
    raise InputError(fault)


def _values(cell: str, units: Sequence[Unit], may_be_time: bool) -> dict[Unit, float]:
    """For each unit that the cell may be in, its frame number or its seconds."""
    if may_be_time and (clock := CLOCK.fullmatch(cell)):
        return {"seconds": int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))}
    if not (match := NUMBER.fullmatch(cell.lower())) or (match[2] and not may_be_time):
        return {}
    if match[2]:
        units = ["milliseconds" if match[2] == "ms" else "seconds"]
    number = float(match[1].replace(",", "."))
    values: dict[Unit, float] = {"seconds": number}
    if not THOUSANDS.fullmatch(match[1]):
        values["milliseconds"] = number / 1000
        values |= {"frames": number} if WHOLE_NUMBER.fullmatch(cell) else {}
    elif "frames" in units and len(units) > 1:
        values["frames"] = round(number * 1000)  # 1.280 may be a frame with its thousands set apart
    return {unit: values[unit] for unit in units if unit in values}


def _check_no_shift(row: SheetRow) -> None:
    for heading, cell in row.others:
        if heading.lower() == "time offset (s)" and re.search("[1-9]", cell):
            raise InputError(
                f"{row.where}: {heading!r} is {cell}, so the times may not match the video. "
                "Measure them from the start of the video, and delete that column."
            )

"""Anybody's own videos or folders of frames, listed in a sheet."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import UNKNOWN
from mer_prep.datasets.clips import ENDS, FACE_CHOICES, Clip, FaceChoice, Unit, parse_face
from mer_prep.datasets.own_columns import PRIVATE, own_columns
from mer_prep.datasets.sheets import Columns, SheetRow, heading_key, read_sheet
from mer_prep.datasets.span_columns import read_spans, span_column

COLUMNS = Columns(
    required={name: [name] for name in ("subject", "clip", "path")},
    optional={name: [name, f"{name} frame"] for name in ENDS}
    | {name: [name] for name in ("label", "aus", "fps", "landmarks", "face")},
    known=span_column,
)
# Where no row has a `label`, the first of these columns that is filled gives it. BORIS and Observer write `Behavior`.
LABELS = ("emotion", "emotionlabel", "estimatedemotion", "emotions", "behavior", "behaviour")


def read(root: Path, sheet: Path | None, unit: Unit | None = None) -> list[Clip]:
    if sheet is None:
        raise InputError("a manifest needs `sheet:`, the file that lists its clips.")
    rows = _with_labels([row for row in read_sheet(sheet, COLUMNS) if not _ends_a_state(row)])
    for column in ("subject", "label"):
        _check_spelling(rows, column)

    def under_root(row: SheetRow, column: str) -> Path:
        row.required(column)
        return root / row.cells[column].replace("\\", "/")

    clips, (spans, used) = [], read_spans(rows, unit)
    for row, marks, own in zip(rows, spans, own_columns(rows, used), strict=True):
        clip = Clip(
            UNKNOWN if row.required("subject").lower() in (UNKNOWN, "?", "-") else row.required("subject"),
            row.required("clip"),
            under_root(row, "path"),
            label=row.text("label"),
            aus=row.text("aus"),
            fps=row.rate("fps"),
            landmarks=under_root(row, "landmarks") if row.text("landmarks") else None,
            face=_face(row),
            sheet=sheet,
            own_columns=own,
        )
        if all(end in ENDS and mark.values.keys() == {"frames"} for end, mark in marks.items()):
            clip.onset, clip.apex, clip.offset = (int(marks[e].values["frames"]) if e in marks else None for e in ENDS)
        else:
            clip.marks = marks
        clips.append(clip)
    return clips


def check_spans(clips: Sequence[Clip]) -> None:
    """Clips of one face in one recording need their own spans. Otherwise they are one clip under several names."""
    shared: dict[tuple[str, Path | None, str], list[Clip]] = {}
    for clip in (clip for clip in clips if clip.usable):
        for end in (end for end in ("onset", "offset") if getattr(clip, end) is None):
            # An unused column may contain the span, so different subjects are not enough to distinguish the clips.
            who = (clip.face, clip.landmarks, None if clip.own_columns else clip.subject)
            shared.setdefault((end, clip.path, str(who)), []).append(clip)
    for (end, *_), (first, *others) in shared.items():
        spans = {(clip.onset, clip.apex, clip.offset) for clip in (first, *others)}
        if others and (first.own_columns or len(spans) <= len(others)) and first.path and first.path.exists():
            columns = ", ".join(map(repr, first.own_columns))
            unused = f" These columns were not used: {columns}." if columns else ""
            raise InputError(
                f"{first.sheet} takes both {first.name} and {others[0].name} from {first.path}, "
                f"but gives them no {end}.{unused} "
                "Give frame numbers under 'onset' and 'offset', or times under 'start (s)' and 'end (s)'."
            )


def _ends_a_state(row: SheetRow) -> bool:
    """Observer gives an event a second row for its end, though its first has the duration."""
    return any(cell.lower() == "state stop" and heading_key(heading) == "eventtype" for heading, cell in row.others)


def _with_labels(rows: list[SheetRow]) -> list[SheetRow]:
    if any(row.text("label") for row in rows):
        return rows
    keys = (
        ["" if heading.startswith(PRIVATE) else heading_key(heading) for heading, _ in rows[0].others] if rows else []
    )
    for place in (keys.index(key) for key in LABELS if key in keys):
        if any(row.others[place][1] for row in rows):
            return [
                replace(
                    row,
                    cells={**row.cells, "label": row.others[place][1]},
                    others=[*row.others[:place], *row.others[place + 1 :]],
                )
                for row in rows
            ]
    return rows


def _face(row: SheetRow) -> FaceChoice | None:
    if not (text := row.text("face")):
        return None
    if not (choice := parse_face(text)):
        raise row.refuse("face", f"{FACE_CHOICES}, such as '320 240'")
    return choice


def _check_spelling(rows: list[SheetRow], column: str) -> None:
    """A subject with two spellings would leak into its own test fold, and a label would become two classes."""
    spellings: dict[str, str] = {}
    for row in rows:
        if text := row.text(column):
            plain = re.sub(r"(?<![0-9.])0+(?=[0-9])|\s|[.,;]$", "", unicodedata.normalize("NFKC", text).casefold())
            if (earlier := spellings.setdefault(re.sub(r"^([0-9]+)\.0$", r"\1", plain), text)) != text:
                raise InputError(
                    f"{row.where}: the {column} {text!r} looks like {earlier!r} above. "
                    "Use one spelling if they are the same, or clearly different names if not."
                )

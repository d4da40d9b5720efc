"""Anybody's own videos or folders of frames, listed in a sheet."""

import re
import unicodedata
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FACE_CHOICES, Clip, FaceChoice, parse_face
from mer_prep.datasets.own_columns import own_columns
from mer_prep.datasets.sheets import Columns, SheetRow, read_sheet

COLUMNS = Columns(
    required={name: [name] for name in ("subject", "clip", "path")},
    optional={name: [name, f"{name} frame"] for name in ("onset", "apex", "offset")}
    | {name: [name] for name in ("label", "aus", "fps", "landmarks", "face")},
)


def read(root: Path, sheet: Path | None) -> list[Clip]:
    if sheet is None:
        raise InputError("a manifest needs `sheet:`, the file that lists its clips.")
    rows = read_sheet(sheet, COLUMNS)
    for column in ("subject", "label"):
        _check_spelling(rows, column)

    def under_root(row: SheetRow, column: str) -> Path:
        row.required(column)
        return root / row.cells[column].replace("\\", "/")

    return [
        Clip(
            row.required("subject"),
            row.required("clip"),
            under_root(row, "path"),
            label=row.text("label"),
            aus=row.text("aus"),
            fps=row.rate("fps"),
            onset=row.frame("onset"),
            apex=row.frame("apex"),
            offset=row.frame("offset"),
            landmarks=under_root(row, "landmarks") if row.text("landmarks") else None,
            face=_face(row),
            sheet=sheet,
            own_columns=own,
        )
        for row, own in zip(rows, own_columns(rows), strict=True)
    ]


def _face(row: SheetRow) -> FaceChoice | None:
    if not (text := row.text("face")):
        return None
    if not (choice := parse_face(text)):
        raise row.refuse("face", f"{FACE_CHOICES}, such as '320 240'")
    return choice


def _check_spelling(rows: list[SheetRow], column: str) -> None:
    """One person spelt in two ways would be trained on while being tested; one label would be two classes."""
    spellings: dict[str, str] = {}
    for row in rows:
        if text := row.text(column):
            plain = re.sub(r"(?<![0-9.])0+(?=[0-9])|\s|[.,;]$", "", unicodedata.normalize("NFKC", text).casefold())
            if (earlier := spellings.setdefault(plain, text)) != text:
                raise InputError(
                    f"{row.where}: the {column} {text!r} looks like {earlier!r} above. "
                    "Spell them alike, or clearly apart."
                )

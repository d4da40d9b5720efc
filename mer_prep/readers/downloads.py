"""Find the sheet and the clips' folders in a published dataset, however it was unpacked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from mer_prep.clips import Clip
from mer_prep.errors import InputError
from mer_prep.readers.sheets import WORKBOOKS, Columns, NoHeader, SheetRow, read_sheet

DEPTH = 4


def read_download(
    root: Path, sheet: Path | None, columns: Columns, subject_folder: str, subject_name: str, fps: float
) -> list[Clip]:
    """The clips of a dataset laid out as `<subject>/<clip>/<frames>`, with one sheet row each.

    `subject_folder` is a pattern whose group is the subject's number; `subject_name` formats that number.
    """
    subjects = find_subjects(root, subject_folder, example=subject_name.format(1))
    folders = defaultdict(list)
    for number, subject in subjects:
        for folder in subfolders(subject):
            folders[number, folder.name.casefold()].append(folder)

    clips = []
    for row in read_sheet(sheet, columns) if sheet else _find_rows(root, subjects, columns):
        if not (match := re.fullmatch(r"[A-Za-z]*([0-9]+)(\.0)?", row.required("subject"))):
            raise InputError(f"{row.where}: the subject is {row.cells['subject']!r}, not a number.")
        found = folders[int(match[1]), row.required("clip").casefold()]
        clip = Clip(
            subject_name.format(int(match[1])),
            found[0].name if found else row.cells["clip"],
            label=row.cells["label"].lower() or None,
            aus=row.text("aus"),
            fps=fps,
            onset=row.frame("onset"),
            apex=row.frame("apex"),
            offset=row.frame("offset"),
        )
        clips.append(locate(clip, found, root))
    return clips


def locate(clip: Clip, found: list[Path], root: Path) -> Clip:
    if len(found) == 1:
        clip.path = found[0]
    elif found:
        clip.problem = f"it is both {found[0]} and {found[1]}. Point root at one of the copies."
    else:
        clip.problem = f"it has no folder under {root}. Copy it again."
    return clip


def find_subjects(root: Path, pattern: str, example: str, skip: tuple[str, ...] = ()) -> list[tuple[int, Path]]:
    """The subjects' numbers and folders, from the best variant of the dataset that is there."""

    def walk(folder: Path, depth: int) -> Iterator[tuple[int, Path]]:
        for child in subfolders(folder):
            if match := re.fullmatch(pattern, child.name, re.IGNORECASE):
                if subfolders(child):
                    yield int(match[1]), child
            elif depth and child.name.lower() not in skip:
                yield from walk(child, depth - 1)

    def rank(subject: Path) -> tuple[bool, bool]:
        # The publishers' crops have been resampled once already, so whole frames come first.
        place = str(subject.relative_to(root)).lower()
        return "crop" in place, "selected" not in place

    found = list(walk(root, DEPTH))
    if not found:
        raise InputError(f"{root} has no subject folder such as {example}, with a folder of frames for each clip.")
    best = min(rank(subject) for _, subject in found)
    return [(number, subject) for number, subject in found if rank(subject) == best]


def subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")) and p.is_dir())


def _find_rows(root: Path, subjects: list[tuple[int, Path]], columns: Columns) -> list[SheetRow]:
    """The rows of the one sheet that lies in `root`, one folder below it, or on the way to the subjects."""
    places = {root, *subfolders(root)} | {p for _, s in subjects for p in s.parents if p.is_relative_to(root)}
    files = sorted(file for place in places - {subject for _, subject in subjects} for file in place.iterdir())
    sheets, refusals = {}, []
    for file in files:
        if file.suffix.lower() in (*WORKBOOKS, ".csv") and not file.name.startswith((".", "~$")):
            try:
                sheets[file] = read_sheet(file, columns)
            except NoHeader as error:
                refusals.append(f" {error}")
    if not sheets:
        raise InputError(f"found no annotation sheet in {root}. Name it with `sheet:`.{''.join(refusals[:1])}")
    rows, *others = sheets.values()
    if any([row.cells for row in other] != [row.cells for row in rows] for other in others):
        raise InputError(f"the sheets {' and '.join(map(str, sheets))} differ. Choose one with `sheet:`.")
    return rows

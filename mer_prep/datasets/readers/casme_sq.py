"""CAS(ME)²: `selectedpic/s15/anger1_1/img557.jpg`, or the long `rawpic/s15/15_0101disgustingteeth/`. Micro clips."""

import re
from pathlib import Path

from mer_prep.datasets.annotations import Workbook, annotations, event_type, require_ends, to_clip
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import SheetRow, read_headless_sheet

WORKBOOK = Workbook("CAS(ME)²", "CAS(ME)^2code_final(Updated).xlsx")
# The label is the coded emotion; the self-reported one follows these.
COLUMNS = ("subject", "clip", "onset", "apex", "offset", "aus", "label", "type")
TYPE = re.compile(r"(micro|macro)\W?expression", re.IGNORECASE)

# The workbook's "naming rules", which a copy of its first worksheet lacks. Participant 1 is the folder s15.
PARTICIPANTS = dict(enumerate([15, 16, *range(19, 28), *range(29, 39), 40], 1))
VIDEOS = {
    "disgust1": "0101",
    "disgust2": "0102",
    "anger1": "0401",
    "anger2": "0402",
    "happy1": "0502",
    "happy2": "0503",
    "happy3": "0505",
    "happy4": "0507",
    "happy5": "0508",
}


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    # A long recording is known by its video's code.
    pattern = r"s?(?P<subject>[0-9]{2})/(?:[0-9]{2}_)?(?P<clip>[a-z]+[0-9]_[0-9]+$|0[0-9]{3})[^/]*"
    folders = Folders(root, pattern, "s15/anger1_1", cropped)
    clips = []
    for participant, row in annotations(folders.sheet_places(), sheet, parse, WORKBOOK):
        subject = folder_number(participant, row)
        if event_type(row) == "micro":
            clip = to_clip(row, f"s{subject}", row.required("clip").lower(), fps=30.0)
            folders.locate(clip, subject, clip.clip, VIDEOS.get(clip.clip.partition("_")[0], ""))
            clips.append(clip if clip.path and clip.path.name == clip.clip else require_ends(clip))
    return clips


def parse(path: Path) -> list[SheetRow]:
    return read_headless_sheet(path, COLUMNS, TYPE)


def folder_number(participant: int, row: SheetRow) -> int:
    if row.cells["subject"][0] in "sS":
        return participant
    if participant not in PARTICIPANTS:
        raise row.refuse("subject", "a participant from 1 to 22, or a folder such as s15")
    return PARTICIPANTS[participant]

"""CAS(ME)³ part A: `frame/spNO.1_a_355/355.jpg`, or the long `spNO.1/a/color/355.jpg`.

A video holds several clips, so a clip is named by its video and its onset: `a_355`.
"""

from functools import partial
from pathlib import Path

from mer_prep.datasets.annotations import Errata, Workbook, annotations, require_ends, to_clip
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import Columns, SheetRow, read_sheet

WORKBOOK = Workbook("CAS(ME)³", "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx", sibling="part_A_v[0-9]")
COLUMNS = Columns(
    required={
        "subject": ["Subject"],
        "clip": ["Filename"],
        "onset": ["Onset"],
        "apex": ["Apex"],
        "offset": ["Offset"],
        "label": ["emotion"],
    },
    optional={"aus": ["AU"], "objective": ["Objective class"], "type": ["Expression type"]},
)

# The right values are those that the MEB library (Varanka et al.) chose.
ERRATA: Errata = {
    ("spNO.214/c_5", "offset", 3460): 34,
    ("spNO.216/d_3647", "onset", 3647): 2647,
    ("spNO.40/e_1812", "offset", 0): 1845,
    ("spNO.40/e_2327", "offset", 0): 2403,
}


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    def in_colour(place: str) -> bool:
        return place.split("/")[-2] not in ("depth", "video")

    pattern = r"spNO\.(?P<subject>[0-9]+)[_/](?P<clip>[a-z]_[0-9]+|[a-z](?=/color))(?:/color)?"
    folders = Folders(root, pattern, "spNO.1_a_355 or spNO.1/a/color", cropped, in_colour)
    clips = []
    for subject, row in annotations(folders.sheet_places(), sheet, partial(read_sheet, columns=COLUMNS), WORKBOOK):
        if row.cells.get("type", "").lower().startswith("macro"):
            continue
        clip, video = row_clip(subject, row), row.required("clip").lower()
        folders.locate(clip, subject, clip.clip, f"{video}_{row.frame('onset')}", video)
        clips.append(require_ends(clip) if clip.path and clip.path.name.lower() == "color" else clip)
    return clips


def row_clip(subject: int, row: SheetRow) -> Clip:
    if (onset := row.frame("onset")) is None:
        raise row.refuse("onset", "a frame number")
    video = row.required("clip").lower()
    clip = to_clip(row, f"spNO.{subject}", f"{video}_{onset}", 30.0, ERRATA)
    clip.clip = f"{video}_{clip.onset}"  # as a corrected sheet would name it
    return clip

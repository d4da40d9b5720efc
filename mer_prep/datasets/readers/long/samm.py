"""SAMM Long Videos: `SAMM_longvideos/006_1/006_1_0001.jpg`. The event 006_1_2 is in the recording 006_1."""

import re
from dataclasses import replace
from pathlib import Path

from mer_prep.datasets.annotations import Errata, Workbook, to_clip
from mer_prep.datasets.clips import ENDS
from mer_prep.datasets.readers.long.catalogue import Catalogue, Layout
from mer_prep.datasets.recordings import Recording
from mer_prep.datasets.sheets import Columns, NoHeader, SheetRow, read_sheet

WORKBOOK = Workbook("SAMM", "SAMM_LongVideos_V2_Release.xlsx", sibling="Micro_FACS", lists="events in long videos")
LAYOUT = Layout("samm", 200.0, "{:03}", "{:03}_{}", r"(?P<subject>[0-9]{3})_(?P<clip>[0-9])", "SAMM_longvideos/006_1")
COLUMNS = Columns(
    required={"subject": ["Subject"], "clip": ["Filename"], **{end: [end.title()] for end in ENDS}, "type": ["Type"]},
    optional={"aus": ["Action Units"]},
)
NAME = re.compile(r"[0-9]{3}_([0-9])_[0-9]+")

# These lie past the end of their recordings, so its last frame is used.
ERRATA: Errata = {("020/020_6_5", "offset", 5476): 5001, ("036/036_7_4", "offset", 8298): 8201}


def read(root: Path | None, sheet: Path | None) -> list[Recording]:
    catalogue = Catalogue(LAYOUT, root)
    for subject, row in catalogue.rows(sheet, parse, WORKBOOK):
        if not (name := NAME.fullmatch(row.cells["clip"])):
            raise row.refuse("clip", "a name such as 006_1_2")
        recording = catalogue.recording(subject, name[1])
        whole = {
            end: str(round(float(cell))) for end in ENDS if re.fullmatch(r"[0-9]+\.[0-9]+", cell := row.cells[end])
        }
        no_apex = {"apex": ""} if row.cells["apex"] == "-1" else {}
        clip = to_clip(
            replace(row, cells={**row.cells, **whole, **no_apex}), recording.subject, name[0], LAYOUT.fps, ERRATA
        )
        if rounded := [f"{end} {float(row.cells[end]):g}" for end in whole]:
            clip.repairs.append(f"frames rounded from {', '.join(rounded)}")
        catalogue.add(recording, clip, row).has_onset = clip.onset != 0
    return catalogue.recordings()


def parse(path: Path) -> list[SheetRow]:
    rows = read_sheet(path, COLUMNS)
    if not any(NAME.fullmatch(row.cells["clip"]) for row in rows):
        raise NoHeader(f"{path} has no event such as 006_1_2.")
    return rows

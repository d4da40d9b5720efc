"""SMIC-E-long: `s01_01/image549642.jpg`. A row is a recording, with three columns for each of its events."""

import re
from dataclasses import replace
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.annotations import Workbook, to_clip
from mer_prep.datasets.numbering import list_frames
from mer_prep.datasets.readers.long.catalogue import Catalogue, Layout
from mer_prep.datasets.readers.smic import FPS
from mer_prep.datasets.recordings import Recording
from mer_prep.datasets.sheets import Columns, SheetRow, heading_key, read_sheet

WORKBOOK = Workbook("SMIC-E-long", "SMIC-E-long.xlsx", sibling="HS-E_annotation")
LAYOUT = Layout("smic_e", FPS["hs"], "s{}", "s{:02}_{:0>2}", r"s(?P<subject>[0-9]+)_0*(?P<clip>[0-9]+)", "s01/s01_01")
COLUMNS = Columns({"subject": ["subject"], "video": ["video_name"], "first": ["StartFrame"]}, {})
OF_AN_EVENT = {"metype": "clip", "onset": "onset", "offset": "offset"}
LABELS = {"ne": "negative", "po": "positive", "sur": "surprise"}
NAME = re.compile(rf"s[0-9]+_({'|'.join(LABELS)})_([0-9]+)")


def read(root: Path | None, sheet: Path | None) -> list[Recording]:
    catalogue = Catalogue(LAYOUT, root)
    for subject, row in catalogue.rows(sheet, parse, WORKBOOK):
        if not (video := re.fullmatch(LAYOUT.pattern, row.cells["video"].lower())):
            raise row.refuse("video", "a name such as s01_01")
        if (first := row.frame("first")) is None:
            raise row.refuse("first", "the number of the recording's first frame")
        recording = catalogue.recording(subject, video["clip"])
        recording.first = first
        if "clip" in row.cells:
            _add_event(catalogue, recording, row)
    recordings = catalogue.recordings()
    for recording in recordings:
        _follow_folder(recording)
    return recordings


def parse(path: Path) -> list[SheetRow]:
    """A row for each event, and one without a `clip` for a recording that has none."""
    rows = []
    for row in read_sheet(path, COLUMNS):
        cells = [(OF_AN_EVENT[key], cell) for name, cell in row.others if (key := heading_key(name)) in OF_AN_EVENT]
        events = [dict(cells[start : start + 3]) for start in range(0, len(cells), 3)]
        if not events or any(len(event) < 3 for event in events):
            raise InputError(f"{path} lacks the columns ME Type, onset and offset of an event. Check its header row.")
        filled = [event | {"type": "micro"} for event in events if any(event.values())]
        rows += [replace(row, cells={**row.cells, **event}) for event in filled] or [row]
    return rows


def _add_event(catalogue: Catalogue, recording: Recording, row: SheetRow) -> None:
    if not (name := NAME.fullmatch(row.cells["clip"].lower())):
        raise row.refuse("clip", "a name such as s1_ne_01")
    # SMIC's own spelling, where the sheet has s04_ne_01 or s20_po_1.
    clip = to_clip(row, recording.subject, f"{recording.subject}_{name[1]}_{int(name[2]):02}", LAYOUT.fps)
    clip.label = LABELS[name[1]]
    if any((event.onset, event.offset) == (clip.onset, clip.offset) for event in recording.events):
        clip.repairs.append("it repeats an earlier event, and is kept as the sheet counts it")
    catalogue.add(recording, clip, row)


def _follow_folder(recording: Recording) -> None:
    """The sheet counts through a whole session. A copy may number each recording's frames anew."""
    if not recording.path:
        return
    try:
        numbers = list(list_frames(recording.path))
    except InputError as error:
        recording.problem = str(error)
        return
    if numbers[-1] < recording.first:
        shift = numbers[0] - recording.first
        recording.repairs.append(f"the sheet's frame {recording.first} is taken to be the folder's first, {numbers[0]}")
        recording.first = numbers[0]
        for event in recording.events:
            event.onset, event.offset = event.onset + shift, event.offset + shift

"""CAS(ME)²'s long recordings: `rawpic/s15/15_0101disgustingteeth/img001.jpg`."""

from pathlib import Path

from mer_prep.datasets.annotations import to_clip
from mer_prep.datasets.readers.casme_sq import VIDEOS, WORKBOOK, folder_number, parse
from mer_prep.datasets.readers.long.catalogue import Catalogue, Layout
from mer_prep.datasets.recordings import Recording

# A folder's own name gives its subject, since some copies have 23_0502 among the folders of s19.
PATTERN = r"(?P<subject>[0-9]{2})_(?P<clip>0[0-9]{3})[^/]*"
LAYOUT = Layout("casme_sq", 30.0, "s{}", "{}_{}", PATTERN, "s15/15_0101disgustingteeth")
WITHOUT_EVENTS = ((15, "0508"), (23, "0503"))  # which the sheet therefore lacks


def read(root: Path | None, sheet: Path | None) -> list[Recording]:
    catalogue, subjects = Catalogue(LAYOUT, root), set()
    for participant, row in catalogue.rows(sheet, parse, WORKBOOK):
        subjects.add(subject := folder_number(participant, row))
        name = row.required("clip").lower()
        if not (video := VIDEOS.get(name.partition("_")[0])):
            raise row.refuse("clip", "a name such as anger1_1")
        recording = catalogue.recording(subject, video)
        clip = to_clip(row, recording.subject, name, LAYOUT.fps)
        if clip.offset == 0 and clip.apex:
            clip.offset = clip.apex  # as the organisers of MEGC2020 did
            clip.repairs.append(f"offset 0 means that none is given, so the apex, {clip.apex}, is used")
        catalogue.add(recording, clip, row)
    for subject, video in WITHOUT_EVENTS:
        if subject in subjects:
            catalogue.recording(subject, video)
    return catalogue.recordings()

"""MMEW: `Micro_Expression/happiness/S03-01-002/1.jpg`. Copies differ in the folders above, so only the name counts."""

from contextlib import suppress
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.annotations import Workbook, read_download
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.numbering import list_frames
from mer_prep.datasets.readers.casme2 import COLUMNS

WORKBOOK = Workbook("MMEW", "MMEW_Micro_Exp.xlsx", sibling="macro")


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    pattern = r"(?P<clip>S(?P<subject>[0-9]+)-[0-9]+-[0-9]+)"
    folders = Folders(root, pattern, "S03-01-002", cropped, lambda place: "/macro" not in place)
    clips = read_download(folders, sheet, WORKBOOK, COLUMNS, "S{:02}", fps=90.0)
    for clip in clips:
        # Some folders are reported to hold about twice the frames that the sheet counts.
        with suppress(InputError, OSError):  # reported when the frames are settled
            if clip.path and clip.offset and (last := max(list_frames(clip.path))) > clip.offset:
                clip.repairs.append(f"its folder goes on to frame {last}; the sheet's offset {clip.offset} is kept")
    return clips

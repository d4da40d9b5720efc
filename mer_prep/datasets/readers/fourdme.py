"""4DME's grey frontal videos: `gray_micro/S13_1st/001_01_1/`, or the flat `S13_1st_001_01_1/`.

A person who came twice has two ids. The subject is the person, S13, and the visit goes into the clip's name.
"""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_prep.datasets.annotations import Workbook, annotations, to_clip
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.numbering import list_frames
from mer_prep.datasets.sheets import Columns, read_sheet

ID = re.compile(r"S?([0-9]{1,4})(?:[.,]0)?(_[a-z0-9]+)?'?", re.IGNORECASE)
WORKBOOK = Workbook("4DME", "4DME_Labelling_Micro_release v1.xlsx", sibling="macro", subject=ID)
COLUMNS = Columns(
    required={
        "subject": ["sub_ID"],
        "clip": ["fold_name"],
        "onset": ["Onset"],
        "apex": ["Apex"],
        "offset": ["Offset"],
        "label": ["Emotion"],
    },
    optional={"aus": ["AUs"]},
)
CLIP = r"[0-9]+_[0-9]+_[0-9]+-?"


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    # Here `clip` is all that follows the person's number: the visit, if any, and the clip's own name.
    pattern = rf"S(?P<subject>[0-9]+)(?P<clip>(?:_[a-z0-9]+)?(?:/[^/]+|_{CLIP}))"
    folders = Folders(root, pattern, "gray_micro/S13_1st/001_01_1", cropped, _is_micro)
    clips = []
    for person, row in annotations(folders.sheet_places(), sheet, partial(read_sheet, columns=COLUMNS), WORKBOOK):
        visit, name = "".join(row.cells["subject"].rstrip("'").partition("_")[1:]).lower(), row.required("clip")
        whole = re.fullmatch(rf"S0*{person}(_.+)", name, re.IGNORECASE)
        tail = whole[1] if whole else f"{visit}_{name}"
        clip = to_clip(row, f"S{person:02}", name if whole else tail[1:], fps=60.0)
        # The emotions of a compound label have no order.
        clip.label = clip.label and "+".join(sorted(part.strip() for part in clip.label.split("+")))
        clips.append(_renumbered(folders.locate(clip, person, f"{visit}/{name}", tail)))
    return clips


def _is_micro(place: str) -> bool:
    """Many datasets have folders such as s01/a, so the path must look like 4DME's in some way."""
    if any("depth" in part or ("macro" in part and "micro" not in part) for part in place.split("/")[1:]):
        return False
    return bool(re.search(rf"4dme|4dmicro|gray_micro|[/_]{CLIP}$", place))


def _renumbered(clip: Clip) -> Clip:
    """The sheet counts the frames of a long recording. A folder with just the clip's frames may count its own."""
    with suppress(InputError, OSError):  # reported when the frames are settled
        if clip.path and clip.onset is not None and clip.offset:
            files = list_frames(clip.path)
            first, last = min(files), max(files)
            if (shift := first - clip.onset) and len(files) == last - first + 1 == clip.offset - clip.onset + 1:
                clip.repairs.append(f"its folder holds the frames {clip.onset} to {clip.offset} as {first} to {last}")
                clip.onset, clip.apex, clip.offset = first, None if clip.apex is None else clip.apex + shift, last
    return clip

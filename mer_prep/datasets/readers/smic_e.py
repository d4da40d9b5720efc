"""SMIC-E: `HS_long/SMIC-HS-E/HS/s01/s1_ne_01/image559740.jpg`. A clip is the first event of a long recording."""

from pathlib import Path

from mer_prep.datasets.annotations import Errata, Workbook, annotations, require_ends, to_clip
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.readers.smic import FPS, may_be_of
from mer_prep.datasets.sheets import Columns, SheetRow, read_sheet

WORKBOOK = Workbook("SMIC-E", "SMIC-HS-E_annotation.xlsx", sibling="E.long")
COLUMNS = Columns(
    required={
        "subject": ["Subject"],
        "clip": ["Filename"],
        "onset": ["OnsetF"],
        "offset": ["OffsetF"],
        "label": ["Emotion"],
    },
    optional={"apex": ["ApexF"]},
)

# Its name, SMIC's own folders and the MEGC2019 list all say surprise.
ERRATA: Errata = {("s18/s18_sur_03", "label", "negative"): "surprise"}


def read(root: Path, sheet: Path | None, cropped: bool = False, camera: str = "hs") -> list[Clip]:
    def parse(path: Path) -> list[SheetRow]:
        # The HS workbook has a worksheet for VIS too, so a title counts for more than the file's name.
        return read_sheet(path, COLUMNS, lambda title: may_be_of(camera, f"{path.stem} {title}"))

    pattern, example = r"s(?P<subject>[0-9]+)/(?P<clip>s[0-9]+_[^/]+)", f"{camera.upper()}/s11/s11_ne_01"
    folders = Folders(root, pattern, example, cropped, lambda place: may_be_of(camera, place))
    return [
        require_ends(folders.locate(to_clip(row, f"s{subject}", row.required("clip"), FPS[camera], ERRATA), subject))
        for subject, row in annotations(folders.sheet_places(), sheet, parse, WORKBOOK)
    ]

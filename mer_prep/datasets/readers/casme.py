"""CASME: `sub01/EP01_5/EP01_5-113.jpg`. Of the two apexes that its sheet gives, the first is used."""

from pathlib import Path

from mer_prep.datasets.annotations import Workbook, read_download
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import Columns

WORKBOOK = Workbook("CASME", "CASME-coded-20190721.xls")
COLUMNS = Columns(
    required={
        "subject": ["Subject"],
        "clip": ["Filename"],
        "onset": ["OnsetF"],
        "apex": ["ApexF1"],
        "offset": ["OffsetF"],
        "label": ["Emotion"],
    },
    optional={"aus": ["AU", "Action Units"]},
)


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    folders = Folders(root, r"sub(?P<subject>[0-9]+)/(?P<clip>[^/]+)", "sub01/EP01_5", cropped)
    return read_download(folders, sheet, WORKBOOK, COLUMNS, "sub{:02}", fps=60.0)

"""SAMM: `SAMM/006/006_1_2/006_05562.jpg`."""

from pathlib import Path

from mer_prep.datasets.annotations import Errata, Workbook, read_download
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.readers import casme2
from mer_prep.datasets.sheets import Columns

WORKBOOK = Workbook("SAMM", "SAMM_Micro_FACS_Codes_v2.xlsx", sibling="long.?videos")
# The headings differ from CASME II's only in their spaces.
COLUMNS = Columns(casme2.COLUMNS.required, {**casme2.COLUMNS.optional, "objective": ["Objective Classes"]})

# One change of one digit puts this apex inside its clip. Several would fit 028_4_1, so its apex is estimated.
ERRATA: Errata = {("032/032_3_1", "apex", 1930): 4930}


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    folders = Folders(root, r"(?P<subject>[0-9]{3})/(?P<clip>[0-9]+_[^/]+)", "006/006_1_2", cropped)
    return read_download(folders, sheet, WORKBOOK, COLUMNS, "{:03}", fps=200.0, errata=ERRATA)

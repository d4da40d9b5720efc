"""DFME: `train_data/sub0003_01/00109.png`. Its training set and its two test sets each have a sheet."""

from pathlib import Path

from mer_prep.datasets.annotations import Workbook, read_download
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import Columns

WORKBOOK = Workbook("DFME", "training_full_with_AU.xlsx", in_parts=True)
COLUMNS = Columns(
    required={
        "subject": ["Subject"],
        "clip": ["Filename"],
        "onset": ["OnsetFrame"],
        "apex": ["ApexFrame"],
        "offset": ["OffsetFrame"],
        "label": ["Emotion"],
        "fps": ["Fps"],  # It was filmed at 200, 300 and 500.
    },
    optional={"aus": ["AU", "Action Units"]},
)


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    folders = Folders(root, r"(?P<clip>sub(?P<subject>[0-9]{4})_[0-9]+)", "sub0003_01", cropped)
    return read_download(folders, sheet, WORKBOOK, COLUMNS, "sub{:04}", fps=None)

"""CASME II: `CASME2_RAW_selected/sub01/EP02_01f/img46.jpg`."""

from pathlib import Path

from mer_prep.clips import Clip
from mer_prep.readers.downloads import read_download
from mer_prep.readers.sheets import Columns

COLUMNS = Columns(
    required={
        "subject": ["Subject"],
        "clip": ["Filename"],
        "onset": ["OnsetFrame"],
        "apex": ["ApexFrame"],
        "offset": ["OffsetFrame"],
        "label": ["Estimated Emotion"],
    },
    optional={"aus": ["Action Units"]},
)


def read(root: Path, sheet: Path | None) -> list[Clip]:
    return read_download(root, sheet, COLUMNS, r"sub([0-9]+)", "sub{:02}", fps=200.0)

"""SAMM: `SAMM/006/006_1_2/006_05562.jpg`."""

from pathlib import Path

from mer_prep.clips import Clip
from mer_prep.readers.casme2 import COLUMNS  # the headings differ only in their spaces
from mer_prep.readers.downloads import read_download


def read(root: Path, sheet: Path | None) -> list[Clip]:
    return read_download(root, sheet, COLUMNS, r"([0-9]{3})", "{:03}", fps=200.0)

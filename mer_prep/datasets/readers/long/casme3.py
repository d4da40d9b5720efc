"""CAS(ME)³ part A's long recordings: `spNO.1/a/color/1.jpg`. An event is named by its video and onset: `a_355`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mer_prep.datasets.annotations import Workbook
from mer_prep.datasets.readers import casme3
from mer_prep.datasets.readers.long.catalogue import Catalogue, Layout
from mer_prep.datasets.recordings import Recording
from mer_prep.datasets.sheets import Columns, NoHeader, SheetRow, read_sheet

WORKBOOK = Workbook("CAS(ME)³", "CAS(ME)3_part_A_v2.xls", sibling="ME_label", lists="events")
PATTERN = r"spNO\.(?P<subject>[0-9]+)/(?P<clip>[a-z])/color"
LAYOUT = Layout("casme3", 30.0, "spNO.{}", "spNO.{}_{}", PATTERN, "spNO.1/a/color")
_HEADINGS = {**casme3.COLUMNS.required, **casme3.COLUMNS.optional}
_OPTIONAL = ("label", "aus", "objective")
COLUMNS = Columns(
    required={name: headings for name, headings in _HEADINGS.items() if name not in _OPTIONAL},
    optional={name: _HEADINGS[name] for name in _OPTIONAL},
)


def read(root: Path | None, sheet: Path | None) -> list[Recording]:
    catalogue = Catalogue(LAYOUT, root)
    for subject, row in catalogue.rows(sheet, parse if sheet else partial(parse, or_micro=False), WORKBOOK):
        catalogue.add(catalogue.recording(subject, row.required("clip").lower()), casme3.row_clip(subject, row), row)
    return catalogue.recordings()


def parse(path: Path, or_micro: bool = True) -> list[SheetRow]:
    """Only the sheet of the micro-expressions has emotions, so a user may name that one."""
    try:
        rows = read_sheet(path, COLUMNS)
    except NoHeader:
        if not or_micro:
            raise
        rows = [replace(row, cells={**row.cells, "type": "micro"}) for row in read_sheet(path, casme3.COLUMNS)]
    if not any(row.cells["subject"].lower().startswith("spno") for row in rows):
        raise NoHeader(f"{path} has no subject such as spNO.1.")
    return rows

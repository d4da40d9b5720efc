"""CASME II: `CASME2_RAW_selected/sub01/EP02_01f/img46.jpg`."""

from functools import partial
from pathlib import Path

from mer_prep.datasets.annotations import Workbook, annotations, objective_class, read_download
from mer_prep.datasets.clips import Clip
from mer_prep.datasets.folders import Folders
from mer_prep.datasets.sheets import Columns, NoHeader, read_sheet

WORKBOOK = Workbook("CASME II", "CASME2-coding-20190701.xlsx", sibling="objective")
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
# These come in a workbook of their own. The column "Objective Classes" that some copies of the main sheet have
# is somebody's addition, and disagrees with it.
OBJECTIVE = Columns({"subject": ["Subject"], "clip": ["Filename"], "objective": ["Objective Class"]}, {})
SUBJECT = "sub{:02}"


def read(root: Path, sheet: Path | None, cropped: bool = False) -> list[Clip]:
    folders = Folders(root, r"sub(?P<subject>[0-9]+)/(?P<clip>[^/]+)", "sub01/EP02_01f", cropped)
    clips = read_download(folders, sheet, WORKBOOK, COLUMNS, SUBJECT, fps=200.0)
    classes = _objective_classes([*folders.sheet_places(), *([sheet.parent] if sheet else [])])
    for clip in clips:
        clip.objective = classes.get(clip.name.casefold())
    return clips


def _objective_classes(places: list[Path]) -> dict[str, int | None]:
    try:
        workbook = Workbook("CASME II", "CASME2-ObjectiveClasses.xlsx")
        rows = annotations(places, None, partial(read_sheet, columns=OBJECTIVE), workbook, named="objective")
    except NoHeader:
        return {}
    return {f"{SUBJECT.format(number)}/{row.required('clip')}".casefold(): objective_class(row) for number, row in rows}

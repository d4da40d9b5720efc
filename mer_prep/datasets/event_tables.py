"""Read spotted or true events: from anybody's table, or from the sheet of a dataset of long recordings."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.people import UNKNOWN
from mer_prep.datasets.annotations import event_type
from mer_prep.datasets.folders import NoFolders
from mer_prep.datasets.readers.long import LONG_READERS, read_recordings
from mer_prep.datasets.sheets import WHOLE_NUMBER, Columns, NoHeader, SheetRow, read_sheet
from mer_prep.spotting.events import type_of
from mer_prep.spotting.names import SUFFIX, Name
from mer_prep.spotting.scoring import Interval

# The first of these columns that a table has names the recording.
NAMES = {"recording": ["recording"], "video": ["video", "video name"], "path": ["path"], "filename": ["filename"]}
PLACES = NAMES | {"subject": ["subject"], "dataset": ["dataset"]}
EVENTS = Columns(
    required={end: [end, f"{end} frame"] for end in ("onset", "offset")},
    optional=PLACES
    | {"type": ["type", "expression type"], "label": ["label", "emotion", "predicted"]}
    | {name: [name] for name in ("onset_s", "offset_s", "clip")},
    known=lambda heading: heading == "motion",  # of `mer-prep spot`, and no misspelling of emotion
)


@dataclass
class Listed:
    """A recording's events, and what else their table says about the recording."""

    events: list[Interval] = field(default_factory=list)
    first: int | None = None  # the number of its first frame
    fps: float | None = None


@dataclass
class EventTable:
    path: Path
    recordings: dict[Name, Listed]
    reader: str | None = None  # if it is a published dataset's
    repaired: int = 0  # events


def read_table(path: Path, predictions: Path | None = None) -> EventTable:
    """A row with no onset and no offset lists a recording that has no event. `predictions` give the rows' labels."""
    recordings: dict[Name, Listed] = {}
    rows = read_sheet(path, EVENTS)
    for row in _with_predictions(rows, predictions) if predictions else rows:
        name = _name(row)
        listed = recordings.setdefault(name, Listed())
        if not (row.text("onset") or row.text("offset")):
            continue
        if (offset := _frame(row, "offset")) < (onset := _frame(row, "onset")):
            raise row.refuse("offset", "a frame at or after the onset")
        listed.events.append(Interval(str(name), onset, offset, _type(row), (row.text("label") or "").lower() or None))
        if SUFFIX.search(name.path) and not (path.parent / name.path).is_dir():
            listed.first = 0  # as `mer-prep spot` counts a video's frames
    return EventTable(path, recordings)


def _with_predictions(rows: list[SheetRow], path: Path) -> list[SheetRow]:
    """Each row with the class that the trainer's first seed gave to its subject and clip."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(path, columns=["clip_id", "seed", "predicted"]).sort_by([("seed", "descending")])
    except pa.ArrowException as error:
        raise InputError(f"{path} is not the predictions.parquet of an experiment, or of mer-train predict.") from error
    classes = {row["clip_id"].partition("/")[2]: row["predicted"] for row in table.to_pylist()}
    labels = [classes.get(f"{row.text('subject')}/{row.text('clip')}", "") for row in rows]
    if not any(labels):
        raise InputError(f"{path} has none of these events' clips. Give the predictions for these events.")
    return [replace(row, cells={**row.cells, "label": label}) for row, label in zip(rows, labels, strict=True)]


def read_names(path: Path) -> set[Name]:
    """The recordings in a table that has a row for each."""
    for column, headings in NAMES.items():
        with suppress(NoHeader):
            return set(map(_name, read_sheet(path, Columns({column: headings}, PLACES))))
    raise InputError(f"{path} has no column recording or video. Check its header row.")


def read_truth(path: Path) -> EventTable:
    """From a long dataset's folder or sheet, which is known by its contents, or else from a table."""
    if path.is_dir():
        for reader in LONG_READERS:
            try:
                return _published(reader, path)
            except NoFolders:
                continue
            except InputError as error:
                raise InputError(str(error).replace("`sheet:`", "--truth")) from error
        raise InputError(f"{path} holds no dataset for {', '.join(LONG_READERS)}. Name a sheet with --truth.")
    readers = (reader for reader in LONG_READERS if _is_sheet_of(reader, path))
    # CAS(ME)²'s sheet has no header, so any wide table with a column of types looks like it.
    if (known := next(readers, None)) in (None, "casme_sq_long"):
        try:
            return read_table(path)
        except NoHeader:
            if not known:
                raise
    return _published(str(known), path)


def _is_sheet_of(reader: str, path: Path) -> bool:
    try:
        return bool(LONG_READERS[reader].parse(path))
    except InputError:
        return False


def _published(reader: str, path: Path) -> EventTable:
    found = read_recordings(reader, path) if path.is_dir() else read_recordings(reader, None, path)
    recordings = {
        Name(each.name, dataset=reader): Listed(
            [Interval(each.name, event.onset, event.offset, event.type, event.label) for event in each.events],
            each.first,
            each.fps,
        )
        for each in found
    }
    return EventTable(path, recordings, reader, sum(bool(event.repairs) for each in found for event in each.events))


def _name(row: SheetRow) -> Name:
    if not (column := next((column for column in NAMES if column in row.cells), None)):
        raise InputError(f"{row.path} has no column recording or video. Add one that names each row's recording.")
    subject = row.cells.get("subject", "")
    # A table with this column is from `mer-prep spot`. In another, a path may be that of one event's frames.
    path = row.cells.get("path", "") if "onset_s" in row.cells else ""
    return Name(row.required(column), "" if subject.lower() == UNKNOWN else subject, row.cells.get("dataset", ""), path)


def _frame(row: SheetRow, end: str) -> int:
    """It may be negative, since a spotter's window can start before the recording."""
    cell = row.cells[end]
    if not (match := WHOLE_NUMBER.fullmatch(cell.removeprefix("-"))):
        raise row.refuse(end, "a frame number")
    return -int(match[1]) if cell.startswith("-") else int(match[1])


def _type(row: SheetRow) -> str | None:
    if row.text("type"):
        return event_type(row)
    with suppress(KeyError, ValueError):
        return type_of(float(row.cells["offset_s"]) - float(row.cells["onset_s"]))
    return None

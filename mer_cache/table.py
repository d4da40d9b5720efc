"""The table of clips, `clips.parquet`: the format's columns, and after them any of a user's own."""

import datetime
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache import layout
from mer_cache.layout import CLIP_COLUMNS, BundleError, check_rows
from mer_cache.machine_paths import ABSOLUTE_PATH

# The columns that a user fills in, and so may misspell.
TYPED = ("label", "aus", "fps", "onset", "apex", "offset", "objective", "excluded")


def clip_table(clips: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Subjects and labels given as numbers become text. A key that is not a standard column is an own column."""
    texts = {column.name for column in CLIP_COLUMNS if column.type == pa.string()}
    rows = []
    for index, clip in enumerate(clips):
        cells = {key: _text(index, key, cell) if key in texts else cell for key, cell in clip.items()}
        row = {key: cell for key, cell in cells.items() if not _is_empty(cell)}
        if missing := [key for key in ("dataset", "subject", "clip") if not row.get(key)]:
            raise BundleError(f"clips[{index}] has no {' or '.join(missing)}.")
        rows.append(row | {"clip_id": f"{row['dataset']}/{row['subject']}/{row['clip']}"})
    if repeated := [key for key, count in Counter(row["clip_id"] for row in rows).items() if count > 1]:
        raise BundleError(f"The clip {repeated[0]} is listed more than once.")
    check_rows("clips", len(rows))
    keys = dict.fromkeys(key for clip in clips for key in clip)
    own = [key for key in keys if key not in CLIP_COLUMNS.names]
    _check_cells("clips", len(rows) * len(own))
    try:
        table = pa.Table.from_pylist(rows, schema=CLIP_COLUMNS)
        for name in own:
            _check_name(name, [column for column in TYPED if column not in keys])
            table = table.append_column(name, _own_column(name, [row.get(name) for row in rows]))
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise BundleError(f"clips has a value that its column cannot hold: {error}") from error
    return table


def read_clips(path: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows, and the names of the own columns. Only columns of text, numbers or booleans are read."""
    try:
        metadata = pq.read_metadata(path)
        check_rows(path, metadata.num_rows)
        _check_text(path, sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)))
        stored = metadata.schema.to_arrow_schema()
        absent = set(layout.OPTIONAL_COLUMNS) - set(stored.names)
        ours = [column for column in CLIP_COLUMNS if column.name not in absent]
        own = [column for column in stored if column.name not in CLIP_COLUMNS.names]
        _check_cells(path, metadata.num_rows * len(own))
        readable = [column.with_type(kind) for column in own if (kind := _plain_type(column.type)) is not None]
        schema = pa.schema([*ours, *readable])
        # Parquet stores a repeated text only once, so measure the texts before they are expanded.
        with pq.ParquetFile(path, read_dictionary=[c.name for c in schema if c.type == pa.string()]) as file:
            table = file.read(schema.names).select(schema.names)
        for columns in (*([column] for column in ours), readable):
            _check_text(path, len(table) * sum(_longest_text(table[column.name]) for column in columns))
        rows = [row | dict.fromkeys(absent) for row in table.cast(schema).to_pylist()]
    except (OSError, KeyError, TypeError, UnicodeError, pa.ArrowException) as error:
        raise BundleError(f"{path} is damaged ({error}). Copy it again.") from error
    named = {row["clip_id"] for row in rows if all(row[key] for key in ("clip_id", "dataset", "subject", "clip"))}
    if len(named) < len(rows):
        raise BundleError(f"{path} lists a clip twice, or one with no name.")
    return rows, [column.name for column in own]


def _text(index: int, column: str, cell: Any) -> str | None:
    """One value as text. pandas turns 1 into 1.0 in a column with empty cells, so both become `1`."""
    if getattr(cell, "ndim", None) == 0 and hasattr(cell, "item") and not isinstance(cell, np.generic):
        cell = np.asarray(cell)[()]  # an array or a tensor with no axes
    if _is_empty(cell):
        return None
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral) and float(cell).is_integer():
        return str(int(float(cell)))
    if isinstance(cell, str) or not isinstance(cell, Iterable):
        return str(cell)
    if column == "aus" and not isinstance(cell, Mapping | bytes | bytearray):
        return _units(index, cell)
    remedy = "Decode it first." if isinstance(cell, bytes | bytearray) else "Give one text or number."
    remedy += " A clip has one label; several action units go under 'aus'." * (column == "label")
    raise BundleError(f"The {column} of clips[{index}] is of the type {type(cell).__name__}: {cell!r:.80}. {remedy}")


def _units(index: int, cell: Iterable[Any]) -> str | None:
    """[4, 7] becomes `4+7`."""
    units = [_text(index, "action unit", unit) for unit in cell]
    if any(unit in (None, "", "False", "True") for unit in units) or len(set(units)) < len(units):
        raise BundleError(
            f"The aus of clips[{index}] are {cell!r:.80}. List each unit that is present once, such as [4, 7]."
        )
    names = list(map(str, units))
    return "+".join(sorted(names, key=lambda name: (len(name), name)) if isinstance(cell, Set) else names) or None


def _is_empty(value: Any) -> bool:
    """A table library marks an empty cell with NaN or NaT, which differ from themselves, or with pandas' NA."""
    unequal = value != value
    return value is None or type(value).__name__ == "NAType" or unequal is True or unequal is np.True_


def _check_name(name: object, absent: list[str]) -> None:
    if not isinstance(name, str) or not name.strip():
        raise BundleError(f"{name!r} cannot name a column of clips. Give it a name in text.")
    if close := get_close_matches(name.lower(), absent, n=1, cutoff=0.8):
        raise BundleError(
            f"Is the column {name!r} of clips meant to be {close[0]!r}? Rename it, or give {close[0]!r} as well."
        )


def _own_column(name: str, cells: list[Any]) -> pa.Array:
    """A column of booleans, integers or floats, if that type holds every cell exactly. Otherwise it is text."""
    cells = [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in cells]
    filled = [cell for cell in cells if cell is not None]
    for cell in filled:
        if not isinstance(cell, str | int | float | datetime.date | np.datetime64):
            raise BundleError(
                f"The column {name!r} of clips holds a {type(cell).__name__}. Give text, numbers or booleans."
            )
        if isinstance(cell, str) and ABSOLUTE_PATH.search(cell):
            raise BundleError(
                f"The column {name!r} of clips holds the path {cell!r:.200}, but a bundle must not reveal the "
                "paths of your machine. Leave the column out."
            )
    if filled and all(isinstance(cell, bool) for cell in filled):
        return pa.array(cells, pa.bool_())
    if filled and all(type(cell) is int and abs(cell) < 1 << 63 for cell in filled):
        return pa.array(cells, pa.int64())
    if filled and all(type(cell) is float or (type(cell) is int and abs(cell) <= 1 << 53) for cell in filled):
        return pa.array(cells, pa.float64())
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _plain_type(kind: pa.DataType) -> pa.DataType | None:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if kind in (pa.string(), pa.large_string()):
        return pa.string()
    plain = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return kind if any(is_kind(kind) for is_kind in plain) else None


def _longest_text(column: pa.ChunkedArray) -> int:
    chunks = column.chunks if pa.types.is_dictionary(column.type) else ()
    return max((len(text) for chunk in chunks for text in chunk.dictionary.to_pylist()), default=0)


def _check_cells(where: object, cells: int) -> None:
    if cells > layout.MAX_OWN_CELLS:
        raise BundleError(f"{where} has more than the limit of {layout.MAX_OWN_CELLS:,} cells in its own columns.")


def _check_text(path: Path, size: int) -> None:
    if size > layout.MAX_TEXT_BYTES:
        raise BundleError(f"{path} unpacks to more than the limit of {layout.MAX_TEXT_BYTES >> 20} MiB.")

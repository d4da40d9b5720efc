"""The table of clips that `mer-prep check --out` writes."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mer_cache._shared.errors import InputError
from mer_cache._shared.files import whole_file
from mer_cache._shared.hashes import digest
from mer_cache.layout import BundleError
from mer_cache.table import clip_table
from mer_prep.datasets.clips import Clip

# Under this key the file holds a hash of its own rows. It shows that we wrote the file, and nobody edited it.
MARK = b"mer-prep check"


def write_clip_table(clips: Sequence[Clip], out: Path) -> None:
    """Write the columns of a bundle's `clips.parquet`. A clip's problem is given as the reason that it is excluded."""
    if out.suffix.lower() != ".parquet":
        raise InputError(f"--out writes Parquet, and would replace {out}. End the name with .parquet.")
    place = out.resolve()
    if place.exists() and not _is_ours(place):
        raise InputError(
            f"{out} exists already, and is not an unedited table from `mer-prep check`. "
            "Choose another name with --out, or delete it first."
        )
    try:
        table = clip_table([clip.row() | {"excluded": clip.excluded or clip.problem} for clip in clips])
    except BundleError as error:
        raise InputError(str(error)) from error
    with whole_file(place) as partial:
        pq.write_table(table.replace_schema_metadata({MARK: digest(table.to_pylist())}), partial)


def _is_ours(path: Path) -> bool:
    try:
        with pq.ParquetFile(path) as file:
            mark = (file.schema_arrow.metadata or {}).get(MARK)
            return mark is not None and mark == digest(file.read().to_pylist()).encode()
    except (OSError, TypeError, pa.ArrowException):
        return False

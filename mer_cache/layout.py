"""What the reader and the writer agree on: names, columns and the format's version."""

import re

import pyarrow as pa

FORMAT = "mer-bundle"
VERSION = 1
MANIFEST = "manifest.json"
CLIPS = "clips.parquet"
README = "README.md"
CONFIG = "config.yaml"

# A bundle that exceeds these limits is refused before anything is loaded, and it is never written.
MAX_ROWS = 1_000_000  # of clips.parquet, and of a feature
MAX_ENTRY_BYTES = 16 << 30  # of one row of a feature
MAX_TEXT_BYTES = 256 << 20  # of the manifest, and of clips.parquet unpacked
MAX_OWN_CELLS = 10_000_000  # in the columns that a user has added to clips.parquet
MAX_PACKING = 100  # the largest ratio of an array's size to the size of its file

CLIP_COLUMNS = pa.schema(
    [(name, pa.string()) for name in ("clip_id", "dataset", "subject", "clip", "label", "aus")]
    + [("fps", pa.float64())]
    + [(name, pa.int64()) for name in ("onset", "apex", "offset", "objective")]
    + [(name, pa.string()) for name in ("corpus", "repaired", "findings", "excluded")]
    + [("synthetic", pa.bool_()), ("fingerprint", pa.string())]
)
OPTIONAL_COLUMNS = ("objective", "findings", "fingerprint")


class BundleError(ValueError):
    """A bundle is missing or damaged, or cannot be written from what was given."""


def feature_file(name: str) -> str:
    """The file that holds a feature. Refuses a name that could lead out of the bundle."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise BundleError(f"{name!r} cannot name a feature. Use letters, digits, '_', '-' and '.'.")
    return f"{name}.h5"


def check_entry(where: str, size: int) -> None:
    if size > MAX_ENTRY_BYTES:
        raise BundleError(f"{where}: one clip's array is larger than the limit of {MAX_ENTRY_BYTES >> 30} GiB.")


def check_rows(where: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise BundleError(f"{where} has more than the limit of {MAX_ROWS:,} rows.")

"""What the reader and the writer agree on: names, columns and the format's version."""

import hashlib
import re
from pathlib import Path

import pyarrow as pa

FORMAT = "mer-bundle"
VERSION = 1
MANIFEST = "manifest.json"
CLIPS = "clips.parquet"
README = "README.md"
CONFIG = "config.yaml"
MAIN = "main"

# A received bundle is refused beyond these before anything is loaded, and none is written beyond them.
MAX_ROWS = 1_000_000  # of clips.parquet, and of a feature
MAX_ENTRY_BYTES = 16 << 30  # of one row of a feature
MAX_TEXT_BYTES = 256 << 20  # of the manifest, and of clips.parquet unpacked
MAX_PACKING = 100  # the most bytes of array for each byte of its file

CLIP_COLUMNS = pa.schema(
    [(name, pa.string()) for name in ("clip_id", "dataset", "subject", "clip", "label", "aus")]
    + [("fps", pa.float64())]
    + [(name, pa.int64()) for name in ("onset", "apex", "offset", "objective")]
    + [(name, pa.string()) for name in ("corpus", "repaired", "findings", "excluded")]
    + [("synthetic", pa.bool_())]
)
OPTIONAL_COLUMNS = ("objective", "findings")


class BundleError(ValueError):
    """A bundle is missing or damaged, or cannot be written from what was given."""


def feature_file(name: str) -> str:
    """The file that holds a feature. Refuses a name that could lead out of the bundle."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise BundleError(f"{name!r} cannot name a feature. Use letters, digits, '_', '-' and '.'.")
    return f"{name}.h5"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

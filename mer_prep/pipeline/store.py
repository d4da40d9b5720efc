"""The store of working files. A file's path is a digest of all that it depends on, so an existing file is current.

A file appears only once it is complete. It is HDF5, with a short header that can be read without h5py.
"""

import json
from pathlib import Path
from typing import Any

from mer_prep.pipeline.paths import STORE

AFFECTS_RESULTS = False

HEADER_BYTES = 512
DIGITS = 20  # of a digest in a path


def entry(kind: str, digest: str) -> Path:
    """The folder of one result."""
    return STORE / kind / digest[:DIGITS]


def write_header(path: Path, final: bool) -> None:
    """A file in which a clip has failed is not `final`, since the cause may go away while the digest stays equal."""
    with path.open("r+b") as file:
        file.write(json.dumps({"bytes": path.stat().st_size, "final": final}).encode())


def has_header(path: Path) -> bool:
    """Whether it is a working file, even a truncated one."""
    with path.open("rb") as file:
        return file.read(9) == b'{"bytes":'


def read_header(path: Path) -> dict[str, Any] | None:
    """None if the file is missing, or was truncated."""
    try:
        with path.open("rb") as file:
            header = json.loads(file.read(HEADER_BYTES).rstrip(b"\0"))
            return header if header["bytes"] == file.seek(0, 2) else None
    except (OSError, ValueError):
        return None


def is_final(path: Path) -> bool:
    header = read_header(path)
    return bool(header and header["final"])

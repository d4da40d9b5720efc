"""Files of named arrays, with no pickle in them."""

import os
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """The file appears only once it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is missing, damaged, holds anything but plain arrays, or would unpack to more than its size."""
    try:
        with path.open("rb") as file:
            if sum(member.file_size for member in ZipFile(file).infolist()) > path.stat().st_size:
                return None
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (OSError, ValueError, EOFError, BadZipFile, NotImplementedError, RuntimeError, MemoryError, zlib.error):
        return None

"""Files of named arrays, with no pickle in them."""

import math
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from mer_cache._shared.files import whole_file


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """The file appears only once it is complete."""
    with whole_file(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is missing, damaged, holds anything but plain arrays, or would unpack to more than its size."""
    try:
        with path.open("rb") as file:
            archive = ZipFile(file)
            if sum(_declared_bytes(archive, member) for member in archive.infolist()) > path.stat().st_size:
                return None
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (OSError, ValueError, EOFError, BadZipFile, NotImplementedError, RuntimeError, zlib.error):
        return None


def _declared_bytes(archive: ZipFile, member: ZipInfo) -> int:
    """numpy allocates what an array's header declares, before it finds out whether the data is there."""
    with archive.open(member) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    return max(member.file_size, math.prod(shape) * dtype.itemsize)

"""Read the landmarks that a dataset brings."""

import json
import re
from pathlib import Path

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.video.limits import check_table_size


def read_landmarks(path: Path, position: int, length: int | None) -> np.ndarray:
    """The onset frame's 68×2 points, from a .npy, .json or text file.

    A file with one face per frame covers either the clip's `length` frames, or the whole video or folder,
    in which the onset is at `position`.
    """
    if path.suffix.lower() != ".npy":
        check_table_size(path)
    try:
        if path.suffix.lower() == ".npy":
            # Mapped, so that a header cannot claim more memory than the file has bytes. It cannot hold a pickle.
            points = np.lib.format.open_memmap(path, "r").view(np.ndarray)
            if points.dtype.kind not in "uif":
                raise TypeError(f"it holds {points.dtype}")
        elif path.suffix.lower() == ".json":
            points = np.array(json.loads(path.read_bytes()), float)
        else:
            points = _read_text(path.read_text("utf-8-sig").lower())
    except (OSError, ValueError, TypeError, IndexError, EOFError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as 68 rows of x and y ({error}).") from error
    if points.shape[-2:] != (68, 2) or points.ndim > 3:
        raise InputError(f"{path} holds an array of shape {points.shape}; landmarks are 68×2 or T×68×2.")
    faces = points.reshape(-1, 68, 2)
    if len(faces) in (1, length):
        return faces[0].astype(float)
    if len(faces) < position + (length or 1):
        raise InputError(f"{path} holds {len(faces)} faces: neither one, nor one for each frame.")
    return faces[position].astype(float)


def _read_text(text: str) -> np.ndarray:
    """One point a line, with or without a header that has x and y."""
    if ";" in text:  # as spreadsheets write where the comma is the decimal mark
        text = text.replace(",", ".")
    rows = [row for line in text.splitlines() if (row := re.findall(r'[^,;"\s]+', line))]
    header = rows.pop(0) if rows and {"x", "y"} <= set(rows[0]) else None
    for row in rows:
        # A column of row numbers often has no heading, so the others are counted from the end.
        if len(row) != len(rows[0]) or len(row) not in ((len(header), len(header) + 1) if header else (2,)):
            raise ValueError(f"the line {' '.join(row)[:40]!r} has {len(row)} values")
    columns = [header.index(axis) - len(header) for axis in "xy"] if header else [0, 1]
    return np.array([[row[column] for column in columns] for row in rows], float)

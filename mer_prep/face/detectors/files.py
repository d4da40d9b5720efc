"""Read the landmarks that a dataset brings."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.choice import choose
from mer_prep.face.detectors.matching import Numbers, Place, number_of, row_of
from mer_prep.face.detectors.tables import faces_in_table, header_line
from mer_prep.video.limits import check_table_size


def read_landmarks(brought: Mapping[str, Any], video: Path | None) -> tuple[Path, np.ndarray]:
    """The onset frame's file, and its 68×2 points; or from a tool's table N×68×2, with NaN for a face that was lost.

    `brought` is from `landmark_sources.describe`, and `video` is the clip's, if it is in one.
    """
    place = Place(**brought["place"], video=video)
    if "path" in brought:
        return (path := Path(brought["path"])), _read_file(path, place)
    files = {number: Path(file) for number, _, file in brought["files"]}
    folder = next(iter(files.values())).parent
    number = number_of(Numbers(*brought["numbers"]), brought["namesake"], place, folder)
    if number not in files:
        raise InputError(f"{folder} has no file for the onset, frame {place.onset}. Add it, or move the onset.")
    return files[number], _read_file(files[number], None)


def subject_among(points: np.ndarray, choice: FaceChoice | None) -> Found:
    """Choose the subject's face from the result of `read_landmarks`. Only a tool's table can hold several faces."""
    faces = points.reshape(-1, 68, 2)
    found = [Found(face) for face in faces if np.isfinite(face).all()]
    if not found:
        raise InputError(
            "the landmarks are marked as failed, or are not numbers. "
            "Move the onset to a frame that has them, or leave the file out to use the detector."
        )
    if len(found) < len(faces) and (choice is None or isinstance(choice, str)):
        raise InputError(
            "one of the faces was lost, and it may be the subject's. Set `face` to a point on the subject's face."
        )
    return choose(found, choice) if points.ndim == 3 else found[0]


def _read_file(path: Path, place: Place | None) -> np.ndarray:
    """Without a `place`, the file is known to hold only the onset frame."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".npy":
            # Mapped, so that a header cannot claim more memory than the file has bytes. It cannot hold a pickle.
            points = np.lib.format.open_memmap(path, "r").view(np.ndarray)
            if points.dtype.kind not in "uif":
                raise TypeError(f"it holds {points.dtype}")
        elif suffix not in (".json", ".pts") and (header := header_line(path)) is not None:
            return faces_in_table(path, header, place)
        else:
            check_table_size(path)
            if suffix == ".json":
                points = np.array(json.loads(path.read_bytes()), float)
            else:
                points = (_read_pts if suffix == ".pts" else _read_text)(path.read_text("utf-8-sig").lower())
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} cannot be read ({error}). Save it as UTF-8 text.") from error
    except (OSError, ValueError, TypeError, IndexError, EOFError, RecursionError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as 68 rows of x and y ({error}).") from error
    if points.shape[-2:] != (68, 2) or points.ndim > 3:
        raise InputError(f"{path} holds an array of shape {points.shape}, but landmarks must be 68×2 or T×68×2.")
    faces = points.reshape(-1, 68, 2)
    return faces[row_of(len(faces), place, path) if place else 0].astype(float)


def _read_pts(text: str) -> np.ndarray:
    """The points between iBUG's braces, whose top left pixel is (1, 1). A file without braces is a plain list."""
    if "{" not in text:
        return _read_text(text)
    if not (block := re.search(r"\{([^{}]*)\}", text)):
        raise ValueError("it ends before its closing brace")
    return _read_text(block[1]) - 1


def _read_text(text: str) -> np.ndarray:
    """One point a line, with or without a header that has x and y."""
    if ";" in text:  # as spreadsheets write where the comma is the decimal mark
        text = text.replace(",", ".")
    rows = [row for line in text.splitlines() if (row := re.findall(r'[^,;"\s]+', line))]
    if not rows:
        raise ValueError("it is empty")
    header = rows.pop(0) if {"x", "y"} <= set(rows[0]) else None
    for row in rows:
        # A column of row numbers often has no heading, so the others are counted from the end.
        if len(row) != len(rows[0]) or len(row) not in ((len(header), len(header) + 1) if header else (2,)):
            raise ValueError(f"the line {' '.join(row)[:40]!r} has {len(row)} values")
    columns = [header.index(axis) - len(header) for axis in "xy"] if header else [0, 1]
    return np.array([[row[column] for column in columns] for row in rows], float)

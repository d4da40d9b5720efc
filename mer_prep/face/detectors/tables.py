"""Landmarks in a table with a row for each face and the columns x_0 to y_67, as OpenFace and py-feat write it."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.frame_names import number_files
from mer_prep.datasets.landmark_sources import named_like, summary
from mer_prep.datasets.numbering import IMAGES
from mer_prep.face.detectors.matching import Numbers, Place, index_in_folder, index_in_video, number_of, row_of

MAX_BYTES = 1_000_000_000  # OpenFace writes about 5 kB for each frame.
HEADER_WITHIN = 50  # lines
LONGEST_HEADER = 1_000_000  # characters
SEPARATORS = ",;\t"
MARK = re.compile(r"(?<![\w])(x_0|facerectx|face_id|gaze_0_x|pose_tx|au01_r)(?![\w])", re.IGNORECASE)
POINTS = [f"{axis}_{number}" for number in range(68) for axis in "xy"]
FACTS = ("frame", "input", "success", "facescore", "timestamp")
OPENFACE, PY_FEAT = {"success", "face_id"}, {"facerectx", "facescore", "approx_time", "input"}


class Row(NamedTuple):
    """The cells of `FACTS`, which are empty where the table lacks them, and those of `POINTS` joined by tabs."""

    line: int
    frame: str
    input: str
    success: str
    facescore: str
    timestamp: str
    points: str


def header_line(path: Path) -> int | None:
    """The index of the line that has such a table's headings, if the text file is one."""
    with path.open(encoding="utf-8-sig") as file:
        lines = islice(iter(lambda: file.readline(LONGEST_HEADER), ""), HEADER_WITHIN)
        return next((index for index, line in enumerate(lines) if MARK.search(line)), None)


def faces_in_table(path: Path, header: int, place: Place | None) -> np.ndarray:
    """The faces of the onset frame as N×68×2 points, with NaN for one that the tool lost.

    Without a `place`, the table is known to hold only that frame.
    """
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Keep only the columns that are needed.")
    headings, rows = _read(path, header, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    if not rows:
        raise InputError(f"{path} has no rows under its header. Run the tool again.")
    if place:
        rows = _of_onset(rows, headings, place, path)
    elif len({(row.frame, row.input) for row in rows}) > 1:
        raise InputError(
            f"{path} holds several frames, but its folder should have one file per frame. "
            "Give this file as the clip's landmarks instead of the folder."
        )
    return np.array([_points(row, path) for row in {row.points: row for row in rows}.values()])


@lru_cache(2)  # for a recording's other clips
def _read(path: Path, header: int, version: tuple[int, ...]) -> tuple[set[str], list[Row]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        line = next(islice(file, header, None))
        separator = max(SEPARATORS, key=line.count)
        names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        pick_points, lowered = itemgetter(*_point_columns(names, path)), [name.lower() for name in names]
        facts = [lowered.index(name) if name in lowered else None for name in FACTS]
        reader, rows = csv.reader(file, delimiter=separator, skipinitialspace=True), []
        width = max(index for index, name in enumerate(names) if name) + 1
        for cells in reader:
            number = header + 1 + reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) < width or "".join(cells[width:]).strip():
                raise InputError(
                    f"{path}, line {number} has {len(cells)} values under {width} headings. Remove it, or run the "
                    "tool again with a point as the decimal mark."
                )
            frame, source, success, score, time = ("" if index is None else cells[index].strip() for index in facts)
            rows.append(Row(number, frame, source, success, score, time, "\t".join(pick_points(cells))))
    return set(lowered), rows


def _point_columns(names: list[str], path: Path) -> list[int]:
    # OpenFace's X_0 to Z_67 are millimetres in space, so they must not be taken for x_0 to y_67.
    lowered = [name.lower() for name in names]
    if "z_0" in lowered and lowered.count("x_0") == 2:
        names = lowered[: lowered.index("x_0", lowered.index("x_0") + 1)]  # They come after the pixels.
    elif "Z_0" not in names:
        names = lowered
    if "x_68" in names:
        raise InputError(f"{path} has more than 68 points for a face. Use a model of the 68 iBUG points.")
    if missing := [name for name in POINTS if name not in names]:
        raise InputError(f"{path} has no column {missing[0]}. Export the 2D landmarks too; OpenFace's option is -2Dfp.")
    if repeated := [name for name in POINTS if names.count(name) > 1]:
        raise InputError(f"{path} has more than one column {repeated[0]}. Keep the one that is in pixels.")
    return [names.index(name) for name in POINTS]


def _of_onset(rows: list[Row], headings: set[str], place: Place, path: Path) -> list[Row]:
    inputs = {name: PureWindowsPath(name) for name in {row.input for row in rows}}  # It knows both kinds of slash.
    images = all(name.lower().endswith(IMAGES) for name in inputs)
    own = _own_source({(file.parent if images else file).parts for file in inputs.values()}, place, path)
    inputs = {name: file for name, file in inputs.items() if (file.parent if images else file).parts == own}
    rows = [row for row in rows if row.input in inputs]
    if images:
        # Here py-feat's `frame` is only a position in the list of images, which may have had any order.
        wanted = _onset_image(list(inputs.values()), place, path)
        found = [row for row in rows if inputs[row.input].name == wanted]
    elif "frame" in headings:
        numbers = [_frame_number(row, path) for row in rows]
        number = _onset_number(numbers, rows, headings, place, path)
        found = [row for row, each in zip(rows, numbers, strict=True) if each == number]
    elif "face" in headings:  # OpenFace's table of one image
        found = rows
    else:
        found = [rows[row_of(len(rows), place, path)]]
    if not found:
        raise InputError(f"{path} has no row for the onset, frame {place.onset}. Run the tool on every frame.")
    return found


def _own_source(sources: set[tuple[str, ...]], place: Place, path: Path) -> tuple[str, ...]:
    """Find the clip's video or folder among a table's sources. They may have moved, so a common prefix is ignored."""
    if len(sources) == 1:
        return sources.pop()
    common = next((at for at, parts in enumerate(zip(*sources, strict=False)) if len(set(parts)) > 1), 0)
    ends = {source: source[common:][-len(place.source) :] for source in sources}
    alike = [source for source, end in ends.items() if end and tuple(place.source[-len(end) :]) == end]
    if len(alike) != 1:
        raise InputError(
            f"{path} covers {len(sources)} recordings, and {'several' if alike else 'none'} of them "
            f"could be {'/'.join(place.source)}. Save a table for each recording."
        )
    return alike[0]


def _onset_image(images: Sequence[PureWindowsPath], place: Place, path: Path) -> str | None:
    stems = {image.name: image.stem for image in images if any(map(str.isdigit, image.stem))}
    if len(images) == 1 and not (stems and place.stem):
        return images[0].name
    if not stems:
        raise InputError(f"the images that {path} lists have no numbers. Run the tool on the clip's own frames.")
    files = number_files(stems, path)
    return files.get(number_of(Numbers(*summary(files)), named_like(place.stem, files), place, path))


def _onset_number(numbers: list[int], rows: list[Row], headings: set[str], place: Place, path: Path) -> int:
    first, last = min(numbers), max(numbers)
    if headings & PY_FEAT and not headings & OPENFACE:
        return index_in_video(numbers, place, path)
    if not headings & OPENFACE or first == 0:  # An unknown tool has numbered these frames.
        return number_of(Numbers(first, last, len(set(numbers))), None, place, path)
    # OpenFace 2, which added face_id, gives the time 0 to each image of a folder.
    timed = any(row.timestamp.strip("0.,") for row in rows)
    if "timestamp" in headings and not timed and last > 1:
        return index_in_folder(last - 1, place, path) + 1
    index = index_in_video([number - 1 for number in numbers], place, path)
    rank = place.text_ranks[0 if place.folder and place.is_span(last) else 1]
    if rank not in (None, index) and not (timed and "face_id" in headings):
        raise InputError(
            f"{path} does not show whether OpenFace read a video or this folder, whose names it would sort as text, "
            "with 100 before 99. Run OpenFace 2 on the folder, and keep its column timestamp."
        )
    return index + 1


def _frame_number(row: Row, path: Path) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,15})(?:[.,]00?)?", row.frame)):
        raise InputError(f"{path}, line {row.line}: the frame is {row.frame!r}, not a frame number. Correct the cell.")
    return int(match[1])


def _points(row: Row, path: Path) -> np.ndarray:
    cells = [cell.strip().lower().replace(",", ".") for cell in row.points.split("\t")]
    try:
        points = np.array(["nan" if cell in ("", "na", "-nan(ind)") else cell for cell in cells], float).reshape(68, 2)
    except ValueError as error:
        raise InputError(f"{path}, line {row.line}: a landmark is not a number ({error}). Correct the cell.") from error
    # OpenFace leaves its last guess or zeros in the row of a face that it lost, and py-feat leaves it empty.
    lost = any(re.fullmatch(r"0+([.,]0*)?|false", cell.lower()) for cell in (row.success, row.facescore))
    return points * np.nan if lost or not points.any() else points

"""Whole frames of a failed clip as pictures, or the reason why a frame cannot be shown."""

import base64
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mer_cache._shared.errors import InputError
from mer_prep.datasets.numbering import list_frames
from mer_prep.report.pictures import JPEG
from mer_prep.video.frames import Frames

TICK_STEPS = (10, 20, 50, 100, 200, 500, 1000, 2000)  # pixels
MOST_TICKS = 8  # along the longer side

Tile = dict[str, Any]

_listing = lru_cache(16)(list_frames)  # Many clips may share one long folder.


def frame_tiles(path: Path, onset: int | None, failed: Iterable[int], longest: int) -> list[Tile]:
    """The onset and the frames that have `failed`. If none of them can be read, the source's first frame follows.

    No picture has a side of more than `longest` pixels.
    """
    try:
        if not path.exists():
            raise InputError("The file or folder does not exist.")
        first = min(_listing(path)) if path.is_dir() else 0
    except (InputError, OSError) as error:
        return [{"title": "no frame", "number": None, "reason": str(error)}]
    titles = {first if onset is None else onset: "onset"}
    titles |= {number: "problem" for number in failed if number not in titles}
    tiles = [_tile(path, number, title, longest) for number, title in titles.items()]
    if first not in titles and all("reason" in tile for tile in tiles):
        tiles.append(_tile(path, first, "first", longest))
    return tiles


def _tile(path: Path, number: int, title: str, longest: int) -> Tile:
    try:
        frame = _read(path, number)
    except (InputError, OSError) as error:
        return {"title": title, "number": number, "reason": str(error)}
    size = frame.shape[1::-1]
    step = next(step for step in TICK_STEPS if max(size) <= MOST_TICKS * step)
    reduced = [max(1, round(side * min(1, longest / max(size)))) for side in size]
    jpeg = cv2.imencode(".jpg", cv2.resize(frame, reduced, interpolation=cv2.INTER_AREA)[..., ::-1], JPEG)[1]
    ticks = [range(0, side, step) for side in size]
    return {"title": title, "number": number, "jpeg": base64.b64encode(jpeg).decode(), "size": size, "ticks": ticks}


def _read(path: Path, number: int) -> np.ndarray:
    """As the stages read it, so that a point in the picture is a point for `face`."""
    if not path.is_dir():
        return Frames(str(path), number, number)[0]
    if number not in (files := _listing(path)):
        raise InputError(f"The folder has no frame {number}. Its frames are {min(files)} to {max(files)}.")
    return Frames([(number, str(path / files[number]))], number, number)[0]

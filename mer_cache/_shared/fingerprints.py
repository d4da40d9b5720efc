"""A clip's fingerprint: hashes by which its frames are recognised under any name. docs/format.md describes it."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

COLUMN = "fingerprint"
DIGITS = 12  # of each hash


class Fingerprint(NamedTuple):
    recording: str  # the video file, or the folder of frames
    first: int  # positions in the recording
    last: int | None  # None means the end of the recording
    frames: Sequence[str]  # hashes of some frames, by which a partial copy of a folder is recognised
    folders: Sequence[str]  # hashes of the folders that contain the recording
    face: str  # how the face was chosen
    place: Sequence[int] = ()  # the x, y and radius of that face, once it has been found

    def text(self) -> str:
        return json.dumps(self._asdict())

    @property
    def end(self) -> float:
        return math.inf if self.last is None else self.last

    def has_face_of(self, other: "Fingerprint") -> bool:
        """Whether two clips of one recording show one face. `left`, a point and the largest may all choose it."""
        if self.face == other.face:
            return True
        if not (self.place and other.place):
            return False
        return math.dist(self.place[:2], other.place[:2]) < max(self.place[2], other.place[2])


def parse_fingerprint(cell: object) -> Fingerprint | None:
    """None if the cell is no fingerprint. A bundle from an earlier release may have an own column of this name."""
    try:
        found = json.loads(cell) if isinstance(cell, str) else None
    except (ValueError, RecursionError):
        return None
    match found:
        case {
            "recording": str(recording),
            "first": int(first),
            "last": int() | None as last,
            "frames": list(frames),
            "folders": list(folders),
            "face": str(face),
            "place": [] | [int(), int(), int()] as place,
        } if all(abs(number) < 1 << 31 for number in place):
            return Fingerprint(recording, first, last, [*map(str, frames)], [*map(str, folders)], face, place)
    return None

"""A clip, as a reader describes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

AFFECTS_RESULTS = False  # a stage's digest includes the clip's values instead

# One of several faces: by its side of the image, or by a point (x, y) on it, in the onset frame's pixels.
FaceChoice = Literal["left", "right"] | Sequence[float]
FACE_CHOICES = "left, right or a point's x and y in pixels"

ENDS = ("onset", "apex", "offset")
Unit = Literal["frames", "seconds", "milliseconds"]


def parse_face(text: str) -> FaceChoice | None:
    """`left`, `right`, or a point such as `320 240`, `320,240` or `[320, 240]`. Returns None for other text."""
    if (side := text.strip().lower()) in ("left", "right"):
        return "left" if side == "left" else "right"
    number = r"([0-9]{1,6}(?:\.[0-9]+)?)"
    point = re.fullmatch(rf"{number}(?: *[,;] *| +){number}", text.strip("[]() "))
    return (float(point[1]), float(point[2])) if point else None


class Mark(NamedTuple):
    """A cell with an onset, apex, offset or duration. `values` has its frame or seconds for each possible unit."""

    heading: str
    values: dict[Unit, float]

    @property
    def is_ambiguous(self) -> bool:
        return len(self.values) > 1


@dataclass
class Clip:
    """Frame numbers are those in the file names; in a video they count from 0."""

    subject: str
    clip: str
    path: Path | None = None  # a folder of frames, or a video
    label: str | None = None
    aus: str | None = None
    fps: float | None = None
    onset: int | None = None
    apex: int | None = None
    offset: int | None = None
    landmarks: Path | None = None
    face: FaceChoice | None = None  # by default the face that is clearly the largest
    objective: int | None = None  # its class by action units, 1 to 7
    sheet: Path | None = None  # the sheet that lists it
    problem: str | None = None  # why it cannot be processed
    marks: dict[str, Mark] = field(default_factory=dict)  # cells that are still to be converted to frame numbers
    lacks: dict[str, str] = field(default_factory=dict)  # for a field, the problem that it has unless it is corrected
    repairs: list[str] = field(default_factory=list)
    own_columns: dict[str, str | int | float | None] = field(default_factory=dict)  # such as age, from a user's sheet

    # The rest is filled in after the reader.
    dataset: str = ""
    reader: str = ""
    corpus: str | None = None
    synthetic: bool = False
    files: dict[int, str] | None = None  # a folder's frames from onset to offset
    samples: tuple[str, ...] = ()  # the first, the middle and the last of all the folder's frames
    fingerprint: str | None = None
    position: int = 0  # of the onset among all frames of `path`
    brought: dict[str, Any] | None = None  # everything that decides which of its `landmarks` belong to the onset
    excluded: str | None = None
    corrected: dict[str, Any] = field(default_factory=dict)  # the fields that the config sets, with their old values

    @property
    def name(self) -> str:
        return f"{self.subject}/{self.clip}"

    @property
    def clip_id(self) -> str:
        return f"{self.dataset}/{self.name}"

    @property
    def usable(self) -> bool:
        return not (self.problem or self.excluded)

    def row(self) -> dict[str, Any]:
        """Its row of `clips.parquet`."""
        names = ("clip_id", "dataset", "subject", "clip", "label", "aus", "fps", "onset", "apex", "offset")
        row = {name: getattr(self, name) for name in (*names, "objective", "corpus", "synthetic", "excluded")}
        return row | {"repaired": "; ".join(self.repairs) or None, "fingerprint": self.fingerprint} | self.own_columns
